# Goals that look up two or three facts and calculate. The documents and answers are invented and model-written.
# Tune on calculations_tuning.yaml, not on these.
- id: lease
  goal: What does the forklift cost over 9 months, with delivery?
  files:
    forklift.md: "The forklift is leased at $410 a month. Delivery costs $250. It lifts 2,000 kg."
  expected: 3940
- id: beds
  goal: How many beds do the two hospitals have in total?
  files: &hospitals
    st-anne.txt: "St Anne hospital has 420 beds and employs 1,050 nurses. It was built in 1931."
    lakeview.txt: "Lakeview hospital has 275 beds and employs 550 nurses. It was built in 1984."
  expected: 695
- {id: nurses-bed, goal: "How many nurses per bed does Lakeview have?", files: *hospitals, expected: 2}
- {id: built-gap, goal: "How many years before Lakeview was St Anne built?", files: *hospitals, expected: 53}
- id: seedlings
  goal: What do 8 tomato plants and 3 bags of soil cost?
  files:
    nursery.txt: "A tomato plant costs $3.50.\nA rose bush costs $22.\nA bag of soil costs $9."
    opening.txt: "The nursery is open 6 days a week."
  expected: 55
- id: jacket
  goal: What is the price of the jacket in the sale?
  files:
    stock.md: "The jacket is priced at $180. The boots are priced at $140."
    sale.md: "In the sale everything is 30% off."
  expected: 126
- id: pages
  goal: How many days does Omar need to read the book?
  files:
    book.txt: "The book has 384 pages and 21 chapters."
    habits.txt: "Omar reads 32 pages a day. Lena reads 50 pages a day."
  expected: 12
- id: scores
  goal: What is Mina's average score across the three tests?
  files:
    maths.txt: "Mina scored 78 in the maths test."
    physics.txt: "Mina scored 91 in the physics test."
    history.txt: "Mina scored 83 in the history test."
  expected: 84
- id: disk
  goal: How many gigabytes of the disk are free?
  files:
    server.md: "The disk holds 960 gigabytes. The server has 16 cores."
    usage.md: "The database takes up 410 gigabytes and the logs take up 135 gigabytes."
  expected: 415
- id: turnout
  goal: What percentage of the registered voters cast a ballot?
  files:
    register.txt: "The district has 12,000 registered voters and 9 polling stations."
    count.txt: "In all, 8,160 voters cast a ballot."
  expected: 68
- id: rivers
  goal: How much longer is the Orva than the Teld?
  files:
    Orva.txt: "The Orva is a river 640 km long. It rises at 1,900 metres."
    Teld.txt: "The Teld is a river 385 km long. It is crossed by 14 bridges."
  expected: 255
- id: gyms
  goal: Which gym is cheaper over a year, Ironworks or Peak?
  files: &gyms
    ironworks.md: "Ironworks charges $29 a month, and $199 to join."
    peak.md: "Peak charges $42 a month. The joining fee is $20."
  expected: Peak
- {id: gym-two-years, goal: "What does Ironworks cost over two years?", files: *gyms, expected: 895}
- id: consultant
  goal: How much do we owe the consultant for March?
  files:
    contract.md: "The consultant bills $95 an hour. Invoices are due within 30 days."
    timesheet.md: "The consultant worked 44 hours in March and 38 hours in April."
  expected: 4180
- id: buses
  goal: How many buses are needed for the pupils and the teachers?
  files:
    outing.txt: "The outing has 186 pupils and 14 teachers."
    buses.txt: "Each bus seats 50 people."
  expected: 4
- id: margin
  goal: What is the profit on one chair?
  files:
    sales.md: "A chair sells for $149."
    workshop.md: "Wood for a chair costs $38, and labour costs $52."
  expected: 59
- id: floor
  goal: What is the area of the hall in square metres?
  files:
    survey.txt: "The hall is 24 metres long and 15 metres wide. It was repainted in 2022."
  expected: 360
- id: subscribers
  goal: By how many did the subscribers grow from January to June?
  files:
    january.md: "At the end of January the newsletter had 5,320 subscribers."
    june.md: "At the end of June the newsletter had 7,045 subscribers."
  expected: 1725
- id: power
  goal: What does the electricity for the kiln cost for one firing?
  files:
    kiln.txt: "One firing of the kiln uses 64 kWh and lasts 9 hours."
    tariff.txt: "Electricity costs $0.25 per kWh."
  expected: 16
- id: tip
  goal: How much is the dinner bill with the tip?
  files:
    receipt.txt: "The dinner bill came to $240 for 5 people."
    policy.txt: "We always add a tip of 15%."
  expected: 276
