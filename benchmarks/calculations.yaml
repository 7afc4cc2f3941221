# Goals that look up two or three facts and calculate. The documents and answers are invented and model-written.
# Tune on calculations_tuning.yaml, not on these.
- id: storage
  goal: What does the storage unit cost for 7 months, with the deposit?
  files:
    unit.md: "The storage unit rents for $85 a month. The deposit is $120. It measures 14 square metres."
  expected: 715
- id: volumes
  goal: How many books do the two libraries hold together?
  files: &libraries
    harbour.txt: "Harbour library holds 48,200 books and has 16 librarians. It opened in 1962."
    hillside.txt: "Hillside library holds 31,500 books and has 9 librarians. It opened in 1998."
  expected: 79700
- {id: books-each, goal: "How many books per librarian does Hillside have?", files: *libraries, expected: 3500}
- {id: opened-gap, goal: "How many years after Harbour did Hillside open?", files: *libraries, expected: 36}
- id: bakery
  goal: What do 6 croissants and 2 cakes cost?
  files:
    prices.txt: "A croissant costs $2.50.\nA baguette costs $4.\nA cake costs $18."
    staff.txt: "The bakery employs 7 people."
  expected: 51
- id: bicycle
  goal: What does a student pay for the bicycle?
  files:
    shop.md: "The bicycle costs $640. The helmet costs $45."
    offers.md: "Students get 25% off."
  expected: 480
- id: drive
  goal: How many hours does the lorry need for the route?
  files:
    route.txt: "The route is 560 km long and passes 3 tunnels."
    lorry.txt: "The lorry travels 80 km an hour."
  expected: 7
- id: rain
  goal: What is the average rainfall of the three months?
  files:
    april.txt: "In April the rainfall was 62 mm."
    may.txt: "In May the rainfall was 47 mm."
    june.txt: "In June the rainfall was 38 mm."
  expected: 49
- id: grant
  goal: How much of the grant is left?
  files:
    award.md: "The grant is $50,000. It runs until 2029."
    spending.md: "We spent $18,400 on salaries and $6,250 on equipment."
  expected: 25350
- id: passed
  goal: What percentage of the candidates passed the exam?
  files:
    entries.txt: "The exam had 450 candidates in 6 halls."
    results.txt: "Of the candidates, 369 passed."
  expected: 82
- id: towers
  goal: How much taller is Kestrel Tower than Marlin Tower?
  files:
    Kestrel Tower.txt: "Kestrel Tower is 212 metres tall. It has 54 floors."
    Marlin Tower.txt: "Marlin Tower is 167 metres tall. It was finished in 2009."
  expected: 45
- id: phones
  goal: Which phone plan is cheaper over a year, Nimbus or Orbit?
  files: &phones
    nimbus.md: "Nimbus costs $24 a month, with an activation fee of $35."
    orbit.md: "Orbit costs $19 a month. Activation costs $110."
  expected: Nimbus
- {id: phone-three-years, goal: "What does Orbit cost over three years?", files: *phones, expected: 794}
- id: translator
  goal: What is the translator's fee for the manual?
  files:
    rates.md: "The translator charges $0.12 a word."
    jobs.md: "The manual has 15,000 words. The brochure has 2,200 words."
  expected: 1800
- id: crates
  goal: How many crates are needed for the harvest?
  files:
    orchard.txt: "The harvest was 1,440 kg of apples, from 90 trees."
    packing.txt: "Each crate holds 18 kg."
  expected: 80
- id: concert
  goal: How much did the concert take in from tickets?
  files:
    box-office.md: "The concert sold 320 tickets."
    poster.md: "A ticket costs $27. Doors open at 7."
  expected: 8640
- id: paint
  goal: How many litres of paint does the fence need?
  files:
    fence.txt: "The fence has a surface of 96 square metres."
    paint.txt: "One litre of paint covers 8 square metres."
  expected: 12
- id: waste
  goal: By how many tonnes did the waste fall from 2023 to 2024?
  files:
    report-2023.md: "In 2023 the factory produced 910 tonnes of waste."
    report-2024.md: "In 2024 the factory produced 735 tonnes of waste."
  expected: 175
- id: trip
  goal: What does the whole trip cost?
  files:
    flight.txt: "The flight for the trip costs $380."
    hotel.txt: "The hotel for the trip costs $115 a night. We stay 4 nights."
  expected: 840
- id: raise
  goal: What is Tara's salary after the raise?
  files:
    contract.txt: "Tara's salary is $52,000. She joined in 2021."
    memo.txt: "Everyone gets a raise of 4%."
  expected: 54080
