# Goals that look up two or three facts and calculate. The documents and answers are invented and model-written.
#   goalgraph eval benchmarks/calculations.yaml
- id: rent-year
  goal: What does the Mill Street office cost for a year, including the service charge?
  files: &offices
    mill-street.md: "Mill Street office\nRent is $2,100 a month. The service charge is $900 a year.\nThe floor area is 140 square metres."
    harbour.md: "Harbour office\nRent is $2,450 a month, with no service charge.\nThe floor area is 175 square metres."
  expected: 26100
- {id: rent-area, goal: "What is the monthly rent per square metre of the Harbour office?", files: *offices, expected: 14}
- {id: area-gap, goal: "How much larger is the Harbour office than the Mill Street office?", files: *offices, expected: 35}
- id: staff-total
  goal: How many people work at the three plants in total?
  files: &plants
    leeds.txt: The Leeds plant employs 230 people. It opened in 1987 and makes 4,600 pumps a month.
    porto.txt: The Porto plant employs 145 people. It opened in 2003 and makes 3,100 pumps a month.
    graz.txt: The Graz plant employs 88 people. It opened in 2015 and makes 1,900 pumps a month.
  expected: 463
- {id: pumps-year, goal: "How many pumps do Porto and Graz make together in a month?", files: *plants, expected: 5000}
- {id: plant-years, goal: "How many years after the Leeds plant did the Graz plant open?", files: *plants, expected: 28}
- {id: pumps-head, goal: "How many pumps per employee does Leeds make in a month?", files: *plants, expected: 20}
- id: tickets
  goal: What do 2 adults and 3 children pay to enter the museum?
  files: &museum
    admission.md: "# Museum admission\nAdult: $18\nChild: $7.50\nSenior: $12"
    visiting.md: "# Visiting\nThe doors open at 10. Parking costs $4 an hour. An audio guide costs $5."
  expected: 58.5
- {id: senior-guide, goal: "What does a senior pay for admission and an audio guide?", files: *museum, expected: 17}
- id: profit
  goal: What was the profit in 2025?
  files: &accounts
    report-2025.md: In 2025 revenue was $840,000 and costs were $615,000. The firm had 1,200 customers.
    report-2024.md: In 2024 revenue was $700,000 and costs were $560,000. The firm had 950 customers.
  expected: 225000
- {id: new-customers, goal: "How many more customers did the firm have in 2025 than in 2024?", files: *accounts, expected: 250}
- {id: mean-revenue, goal: "What was the average revenue of 2024 and 2025?", files: *accounts, expected: 770000}
- id: laptop-discount
  goal: What does the laptop cost after the discount?
  files:
    catalogue.txt: "The laptop costs $1,250.\nThe monitor costs $310."
    promotion.txt: This month there is a discount of 20% on everything.
  expected: 1000
- id: flight-time
  goal: How long is the whole journey in minutes, with the stopover?
  files:
    itinerary.md: "The first flight of the journey takes 95 minutes.\nThe stopover in Vienna lasts 50 minutes.\nThe second flight takes 130 minutes."
    baggage.md: One bag of up to 23 kg is included.
  expected: 275
- id: wages
  goal: How much does Priya earn in a week?
  files:
    rota.txt: "Priya works 32 hours a week.\nMarco works 40 hours a week."
    pay.txt: "Priya earns $24 an hour.\nMarco earns $21 an hour."
  expected: 768
- id: budget-left
  goal: How much of the budget is left after the venue and the catering are paid?
  files:
    budget.md: The budget for the conference is $15,000.
    venue.md: The venue costs $6,200 and holds 300 guests.
    catering.md: Catering costs $3,850 in all.
  expected: 4950
- id: pass-rate
  goal: What percentage of the candidates passed the exam?
  files:
    entries.txt: This spring 240 candidates sat the exam, in 6 halls.
    results.txt: Of the candidates, 186 passed the exam.
  expected: 77.5
- id: truck-load
  goal: How many crates can the truck carry?
  files:
    truck.md: The truck can carry 7,200 kg. It is 9 metres long.
    crates.md: Each crate weighs 45 kg.
  expected: 160
- id: phone-plan
  goal: "Which phone plan is cheaper over two years, Orbit or Pulse?"
  files: &phones
    orbit.md: The Orbit plan costs $35 a month. The handset costs $400 up front.
    pulse.md: The Pulse plan costs $48 a month. The handset costs $150 up front.
  expected: Orbit
- {id: phone-half-year, goal: "Which plan is cheaper over 6 months, Orbit or Pulse?", files: *phones, expected: Pulse}
