# Goals like those of calculations.yaml, on which the planner was tuned. Invented and model-written.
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
- id: storage
  goal: What will the storage unit cost us for 18 months, including the deposit?
  files:
    storage-offer.txt: "Unit 14 is 25 square metres. It rents for $160 a month. A deposit of $300 is due at the start."
    insurance.txt: "Our insurance covers goods up to $20,000."
  expected: 3180
- id: books
  goal: How many books do the two libraries hold altogether?
  files: &libraries
    northgate.md: "Northgate library opened in 1974. It holds 48,500 books and has 3,200 members."
    riverside.md: "Riverside library opened in 1999. It holds 31,250 books and has 2,500 members."
  expected: 79750
- {id: members-gap, goal: "How many more members does Northgate have than Riverside?", files: *libraries, expected: 700}
- {id: books-member, goal: "How many books per member does Riverside hold?", files: *libraries, expected: 12.5}
- id: fuel
  goal: How many litres of fuel does the van need for the trip to Bergen?
  files:
    van.md: "The van uses 8 litres of fuel per 100 km. It was bought in 2021."
    trip.md: "The trip to Bergen is 450 km long."
  expected: 36
- id: lunch
  goal: What do 4 soups and 2 salads cost?
  files: &cafe
    menu.txt: "Soup: $6.50\nSalad: $9\nSandwich: $8.25\nCoffee: $3"
    hours.txt: "The cafe opens at 8 and seats 40 guests."
  expected: 44
- {id: change, goal: "How much change do I get from $20 if I buy a sandwich and a coffee?", files: *cafe, expected: 8.75}
- id: invoice
  goal: What is the total of the invoice with VAT?
  files:
    invoice.md: "Invoice 2291. The net amount is $3,400."
    tax.md: "VAT is 25% on all services."
  expected: 4250
- id: paint
  goal: How many cans of paint are needed for the walls?
  files:
    room.md: "The walls have an area of 96 square metres. The room has 2 windows."
    paint.md: "One can of paint covers 12 square metres and costs $29."
  expected: 8
- id: rain
  goal: What was the average rainfall over March, April and May?
  files:
    march.txt: "In March the rainfall was 62 mm."
    april.txt: "In April the rainfall was 48 mm."
    may.txt: "In May the rainfall was 85 mm."
  expected: 65
- id: age
  goal: How old was Elsa Brandt when she founded the observatory?
  files:
    Elsa Brandt.txt: "Elsa Brandt was born in 1911 in Kiel. She studied physics and had 3 children."
    observatory.txt: "The observatory was founded by Elsa Brandt in 1958. Its dome is 11 metres wide."
  expected: 47
- id: seats-free
  goal: How many seats are still free for the concert?
  files:
    hall.md: "The concert hall has 1,450 seats."
    sales.md: "So far 1,120 tickets for the concert were sold, and 60 seats went to the press."
  expected: 270
- id: sales-income
  goal: How much money did the bakery take from bread on Saturday?
  files:
    saturday.txt: "On Saturday the bakery sold 140 loaves of bread and 55 cakes."
    prices.txt: "A loaf of bread costs $4.50. A cake costs $18."
  expected: 630
- id: printers
  goal: Which printer is cheaper over three years, Inkwell or Laserline?
  files: &printers
    inkwell.md: "The Inkwell printer costs $120 to buy. Its ink costs $25 a month."
    laserline.md: "The Laserline printer costs $480 to buy. Its toner costs $9 a month."
  expected: Laserline
- {id: printer-year, goal: "What does the Inkwell printer cost in the first year, with ink?", files: *printers, expected: 420}
- id: towers
  goal: How much taller is the Aster Tower than the Dunmore Tower?
  files:
    aster.txt: "The Aster Tower is 212 metres tall, has 54 floors and was finished in 2009."
    dunmore.txt: "The Dunmore Tower is 167 metres tall, has 41 floors and was finished in 1996."
    quay.txt: "The Quay House is 88 metres tall."
  expected: 45
- id: defects
  goal: What percentage of the parts were defective?
  files:
    production.md: "Line 3 made 2,500 parts in June."
    inspection.md: "The inspection found 45 defective parts."
  expected: 1.8
- id: train-speed
  goal: What is the average speed of the night train in km per hour?
  files:
    route.md: "The night train covers 810 km and stops at 7 stations."
    timetable.md: "The night train takes 9 hours."
  expected: 90
- id: share
  goal: The 6 friends split the cabin and the cleaning fee evenly. How much does each pay?
  files:
    booking.txt: "The cabin costs $1,140 for the week. The cleaning fee is $120. Check-in is at 15:00."
  expected: 210
- id: weight
  goal: What is the total weight of the tent, the stove and the sleeping bag?
  files:
    gear.md: "The tent weighs 2.4 kg.\nThe stove weighs 0.6 kg.\nThe sleeping bag weighs 1.1 kg.\nThe camera weighs 0.9 kg."
  expected: 4.1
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
