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
- id: storage-2
  goal: What does the storage unit cost for 7 months, with the deposit?
  files:
    unit.md: "The storage unit rents for $85 a month. The deposit is $120. It measures 14 square metres."
  expected: 715
- id: volumes
  goal: How many books do the two libraries hold together?
  files: &branches
    harbour.txt: "Harbour library holds 48,200 books and has 16 librarians. It opened in 1962."
    hillside.txt: "Hillside library holds 31,500 books and has 9 librarians. It opened in 1998."
  expected: 79700
- {id: books-each, goal: "How many books per librarian does Hillside have?", files: *branches, expected: 3500}
- {id: opened-gap, goal: "How many years after Harbour did Hillside open?", files: *branches, expected: 36}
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
- id: rain-2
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
- id: towers-2
  goal: How much taller is Kestrel Tower than Marlin Tower?
  files:
    Kestrel Tower.txt: "Kestrel Tower is 212 metres tall. It has 54 floors."
    Marlin Tower.txt: "Marlin Tower is 167 metres tall. It was finished in 2009."
  expected: 45
- id: phones
  goal: Which phone plan is cheaper over a year, Nimbus or Orbit?
  files: &carriers
    nimbus.md: "Nimbus costs $24 a month, with an activation fee of $35."
    orbit.md: "Orbit costs $19 a month. Activation costs $110."
  expected: Nimbus
- {id: phone-three-years, goal: "What does Orbit cost over three years?", files: *carriers, expected: 794}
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
- id: paint-2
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
- id: van-hire
  goal: What does hiring the van cost for 5 days, with insurance?
  files:
    hire.md: "# Van hire\nThe van is hired out at $60 a day. Insurance adds $12 a day.\nDrivers must be over 25."
  expected: 360
- id: dinner-split
  goal: How much does each guest pay for the dinner?
  files:
    bill.txt: "The dinner came to $414."
    list.txt: "There were 18 guests at 3 tables."
  expected: 23
- id: growth
  goal: By what percentage did the membership grow from 2022 to 2025?
  files:
    2022.md: "In 2022 the club had 400 members and 6 coaches."
    2025.md: "In 2025 the club had 520 members and 8 coaches."
  expected: 30
- id: leave
  goal: How many days of leave does Noor have left?
  files:
    handbook.md: "Every employee gets 28 days of leave a year. The office has 3 kitchens."
    calendar.md: "Noor took 9 days in April and 12 days in August."
  expected: 7
- id: exchange
  goal: How many dollars is the Lyon invoice?
  files:
    invoices.txt: "The Lyon invoice is for 850 euros.\nThe Turin invoice is for 430 euros."
    rates.txt: "One euro buys 1.08 dollars."
  expected: 918
- id: afford
  goal: How many monitors can we buy with the budget?
  files:
    finance.md: "The equipment budget is $4,800."
    supplier.md: "A monitor costs $320 and has a 27 inch screen. A keyboard costs $45."
  expected: 15
- id: stock
  goal: How many helmets are in stock now?
  files:
    count.txt: "At the last count we had 340 helmets."
    movements.txt: "Since then 125 helmets were delivered and 88 were sold."
  expected: 377
- id: commission
  goal: What is the agent's commission on the flat?
  files:
    sale.md: "The flat sold for $310,000 after 7 viewings."
    terms.md: "The agent takes a commission of 2%."
  expected: 6200
- id: times
  goal: How many times more people live in Castor than in Dell?
  files:
    Castor.txt: "Castor is a town of 54,000 people. It lies 320 metres above the sea."
    Dell.txt: "Dell is a village of 4,500 people, founded in 1742."
  expected: 12
- id: cyclist
  goal: How far does the cyclist ride in the race?
  files:
    race.txt: "The race has 14 laps. It starts at 9."
    track.txt: "Each lap is 3.5 km long."
  expected: 49
- id: licences
  goal: What do the licences for the design team cost a month?
  files:
    teams.md: "The design team has 13 people. The sales team has 22 people."
    vendor.md: "A licence costs $16 per person per month."
  expected: 208
- id: savings
  goal: How much does Ines save each month?
  files:
    income.txt: "Ines earns $3,400 a month."
    outgoings.txt: "Her rent is $1,150 a month. Her other expenses are $1,480 a month."
  expected: 770
- id: lifespan
  goal: How old was Henrik Aalto when he died?
  files:
    Henrik Aalto.txt: "Henrik Aalto (3 March 1888 - 17 October 1961) was an architect. He designed 42 schools."
  expected: 73
- id: perimeter
  goal: How many metres of fence go around the paddock?
  files:
    paddock.md: "The paddock is a rectangle, 45 metres long and 30 metres wide. It is home to 4 horses."
  expected: 150
- id: women
  goal: How many of the runners were women?
  files:
    entries.md: "The marathon had 3,600 runners from 41 countries."
    statistics.md: "Women made up 35% of the runners."
  expected: 1260
- id: coaches
  goal: How many minibuses do we need for the choir?
  files:
    choir.txt: "The choir has 58 singers."
    transport.txt: "A minibus carries 16 passengers."
  expected: 4
- id: unit-price
  goal: What does one cartridge cost?
  files:
    order.txt: "Order 7731\nWe ordered 24 cartridges."
    invoice.txt: "The invoice for the cartridges came to $444."
  expected: 18.5
- id: payback
  goal: How many months until the heat pump has paid for itself?
  files:
    quote.md: "The heat pump costs $7,200 and has a warranty of 5 years."
    estimate.md: "The heat pump saves $150 a month."
  expected: 48
- id: shipping
  goal: What do 3 chairs cost, with shipping?
  files:
    catalogue.md: "## Furniture\n- Chair: $85\n- Table: $290\n- Stool: $40"
    delivery.md: "Shipping is a flat $25 for any order, and takes 4 days."
  expected: 280
- id: heavier
  goal: What is the difference in weight between the two turbines?
  files:
    north.md: "The north turbine weighs 164 tonnes and produces 3 megawatts."
    south.md: "The south turbine weighs 217 tonnes and produces 5 megawatts."
  expected: 53
- id: catering
  goal: What will the buffet cost for all our guests?
  files:
    caterer.md: "The buffet is priced at $34 per head. We need 14 days of notice."
    guests.md: "We expect 85 guests. The party starts at 7."
  expected: 2890
- id: tank
  goal: How many minutes does the pump take to fill the tank?
  files:
    tank.txt: "The tank holds 5,400 litres and stands 3 metres high."
    pump.txt: "The pump moves 120 litres per minute. It draws 750 watts."
  expected: 45
- id: fleet
  goal: How many vehicles does the company own?
  files:
    fleet.md: "The company owns 14 vans, 6 lorries and 23 cars."
    staff.md: "The company employs 95 drivers."
  expected: 43
- id: overtime
  goal: What is Jonas's overtime pay for May?
  files:
    hours.txt: "In May Jonas did 11 hours of overtime. In June he did 4."
    terms.txt: "Overtime is paid at $38 an hour."
  expected: 418
- id: interest
  goal: How much interest does the deposit earn in one year?
  files:
    account.md: "The deposit is $12,500. It was opened in 2024."
    rates.md: "The interest rate is 4% a year."
  expected: 500
- id: summit
  goal: How many metres do we climb from the hut to the summit?
  files:
    hut.txt: "The hut lies at 2,340 metres and sleeps 60."
    summit.txt: "The summit is 3,815 metres high. It was first climbed in 1864."
  expected: 1475
- id: occupancy
  goal: What percentage of the rooms were occupied last night?
  files:
    hotel.md: "The hotel has 160 rooms on 5 floors."
    night-report.md: "Last night 132 rooms were occupied. There were 2 complaints."
  expected: 82.5
- id: eggs
  goal: How many full boxes can we pack from today's eggs?
  files:
    log.txt: "Today the hens laid 500 eggs."
    packing.txt: "A box takes 12 eggs."
  expected: 41
- id: petrol-cost
  goal: What does a full tank of petrol cost?
  files:
    car.md: "The car has a tank of 55 litres and seats 5."
    station.md: "Petrol: $1.80 per litre\nDiesel: $1.65 per litre"
  expected: 99
- id: density
  goal: What is the population density of Varn, in people per square kilometre?
  files:
    Varn.txt: "Varn is a county of 186,000 people. It covers 620 square kilometres and has 12 towns."
    Osk.txt: "Osk is a county of 91,000 people. It covers 1,300 square kilometres."
  expected: 300
- id: saving-gap
  goal: How much cheaper is the train than the flight?
  files:
    train.md: "The train ticket costs $96. The ride takes 6 hours."
    flight.md: "The flight costs $174 and takes 80 minutes."
  expected: 78
- id: loan
  goal: How much is each instalment of the loan?
  files:
    loan.txt: "The loan is $9,600, free of interest."
    schedule.txt: "It is repaid in 24 equal instalments, starting in March."
  expected: 400
- id: tiles
  goal: What do the tiles for the kitchen floor cost?
  files:
    plan.md: "The kitchen floor is 18 square metres. The bathroom floor is 7 square metres."
    shop.md: "The tiles cost $42 per square metre."
  expected: 756
- id: reign
  goal: For how many years did Queen Isolde reign?
  files:
    Isolde.txt: "Queen Isolde came to the throne in 1702 and reigned until 1739. She had 4 sons."
  expected: 37
- id: calories
  goal: How many calories are in 2 bagels and 3 yoghurts?
  files:
    nutrition.md: "| Food | Calories |\n| --- | --- |\n| Bagel | 270 |\n| Yoghurt | 110 |\n| Apple | 80 |"
  expected: 870
- id: tickets-open
  goal: How many support tickets remain open?
  files:
    intake.md: "This week 312 support tickets were opened."
    desk.md: "The desk closed 268 tickets, with 7 agents on duty."
  expected: 44
- id: bonus
  goal: The bonus pool is shared equally. What does each engineer get?
  files:
    board.md: "The bonus pool is $63,000."
    team.md: "The team has 14 engineers in 2 offices."
  expected: 4500
- id: price-drop
  goal: By what percentage did the price of the camera fall?
  files:
    spring.txt: "In spring the camera sold for $800."
    autumn.txt: "In autumn the camera sold for $680."
  expected: 15
- id: water
  goal: How many litres of water do the horses drink in a week?
  files:
    stable.md: "We keep 6 horses and 2 goats."
    care.md: "A horse drinks 35 litres of water a day."
  expected: 1470
- id: mean-temp
  goal: What is the mean of the morning and evening temperatures?
  files:
    morning.txt: "The morning temperature was 11 degrees."
    evening.txt: "The evening temperature was 18 degrees. The wind was 20 km/h."
  expected: 14.5
- id: course
  goal: What is the total price of the course, including the exam fee and the textbook?
  files:
    course.md: "Tuition for the course is $1,480. It has 12 lessons."
    extras.md: "The exam fee is $215. The textbook is $65. A locker is $10."
  expected: 1760
- id: parking
  goal: What do I pay for parking for 5 hours?
  files:
    garage.txt: "Parking is $3.50 per hour. The garage has 420 spaces. A lost ticket costs $30."
  expected: 17.5
- id: pallets
  goal: What does the loaded pallet weigh?
  files:
    pallet.md: "The empty pallet weighs 25 kg."
    load.md: "The pallet carries 40 sacks. Each sack weighs 20 kg."
  expected: 825
- id: net-pay
  goal: What is left of Dana's pay after tax?
  files:
    payslip.txt: "Dana's gross pay is $4,200."
    tax.txt: "Income tax is 22%."
  expected: 3276
- id: film
  goal: How much longer is Night Ferry than The Orchard?
  files:
    Night Ferry.txt: "Night Ferry is a 2011 film. It runs for 142 minutes and won 3 awards."
    The Orchard.txt: "The Orchard is a 1998 film. It runs for 97 minutes."
  expected: 45
- id: servers
  goal: How many servers does it take to handle the peak load?
  files:
    traffic.md: "The peak load is 9,500 requests per second."
    hardware.md: "One server handles 1,200 requests per second and has 32 cores."
  expected: 8
- id: donations
  goal: How much more do we have to raise to reach the target?
  files:
    campaign.md: "Our target is $40,000."
    ledger.md: "So far 310 donors have given $27,350."
  expected: 12650
- id: yield
  goal: How many tonnes of wheat will the north field give?
  files:
    fields.txt: "The north field is 32 hectares. The south field is 21 hectares."
    forecast.txt: "We expect 7.5 tonnes of wheat per hectare."
  expected: 240
- id: points
  goal: How many points does Redfield have?
  files:
    season.md: "Redfield has 11 wins and 5 draws."
    rules.md: "A win is worth 3 points. A draw is worth 1 point."
  expected: 38
- id: elder
  goal: How many years older is Marta Vik than Piet Roos?
  files:
    Marta Vik.txt: "Marta Vik (born 12 June 1954) is a cellist. She has made 30 recordings."
    Piet Roos.txt: "Piet Roos (born 2 January 1971) is a conductor."
  expected: 17
- id: cloud
  goal: What is our monthly bill for storage?
  files:
    usage.md: "We store 3,500 GB in 12 buckets."
    pricing.md: "Storage is billed at $0.02 per GB a month."
  expected: 70
- id: refund
  goal: How much is refunded for the headphones after the restocking fee?
  files:
    order.txt: "The headphones were bought for $189."
    returns.txt: "Returns are accepted for 30 days. The restocking fee is $15."
  expected: 174
- id: visitors
  goal: How many visitors came over the weekend?
  files:
    saturday.md: "On Saturday the zoo had 2,840 visitors."
    sunday.md: "On Sunday the zoo had 3,115 visitors, and sold 410 ice creams."
  expected: 5955
- id: print-run
  goal: How many sheets of paper does the print run use?
  files:
    job.txt: "The print run is 250 copies of the report."
    report.txt: "Each copy has 36 sheets, and 4 charts."
  expected: 9000
- id: taxi
  goal: What is the taxi fare to the airport?
  files:
    tariff.md: "The base fare is $4. Each km costs $2.20."
    map.md: "The airport is 15 km away."
  expected: 37
- id: absent
  goal: How many pupils were absent on Monday?
  files:
    school.txt: "The school has 640 pupils and 38 teachers."
    register.txt: "On Monday 5% of the pupils were absent."
  expected: 32
- id: battery
  goal: How long can the battery run the fridge, in hours?
  files:
    battery.md: "The battery stores 1,800 watt-hours and weighs 19 kg."
    fridge.md: "The fridge draws 60 watts."
  expected: 30
- id: basket
  goal: What is the average order value?
  files:
    sales.md: "Sales in October were $91,200."
    orders.md: "There were 1,520 orders in October, and 48 returns."
  expected: 60
- id: ribbon
  goal: How much cable is left on the drum?
  files:
    stores.txt: "The drum came with 500 metres of cable."
    jobs.txt: "The school job used 135 metres. The depot job used 210 metres."
  expected: 155
- id: annual
  goal: How much do we save in a year by paying annually instead of monthly?
  files:
    plans.md: "The monthly plan is $15 a month. The annual plan is $144 a year."
  expected: 36
- id: piano
  goal: What does renting the piano cost for 10 months, including transport?
  files:
    rental.md: "The piano can be rented for $65 a month. Transport costs $140. It weighs 210 kg."
  expected: 790
- id: sheep
  goal: How many sheep do the two farms keep in total?
  files: &farms
    highfield.txt: "Highfield farm keeps 1,260 sheep on 84 hectares. The family bought it in 1953."
    lowmoor.txt: "Lowmoor farm keeps 935 sheep on 55 hectares. The family bought it in 1981."
  expected: 2195
- {id: sheep-hectare, goal: "How many sheep per hectare does Lowmoor keep?", files: *farms, expected: 17}
- {id: bought-gap, goal: "How many years before Lowmoor was Highfield bought?", files: *farms, expected: 28}
- id: stationery
  goal: What do 5 notebooks and 4 markers cost?
  files:
    price-list.txt: "Notebook: $3.20\nStapler: $11\nMarker: $1.75"
    shop.txt: "The shop has 2 floors and closes at 6."
  expected: 23
- id: course-2
  goal: What does a member pay for the pottery course?
  files:
    courses.md: "The pottery course costs $260. The drawing course costs $190."
    membership.md: "Members receive a discount of 15%."
  expected: 221
- id: pool
  goal: How many minutes does the pump take to fill the pool?
  files:
    pool.txt: "The pool holds 18,000 litres and is 2 metres deep."
    pump.txt: "The pump moves 75 litres a minute."
  expected: 240
- id: visitors-2
  goal: What was the average number of visitors over the three days?
  files:
    friday.txt: "On Friday the fair had 1,840 visitors."
    saturday.txt: "On Saturday the fair had 3,310 visitors."
    sunday.txt: "On Sunday the fair had 2,650 visitors."
  expected: 2600
- id: loan-2
  goal: How much of the loan do we still owe?
  files:
    agreement.md: "The loan was $24,000. It was signed in 2023."
    payments.md: "We repaid $7,500 in the first year and $9,200 in the second."
  expected: 7300
- id: rooms
  goal: What percentage of the hotel's rooms are occupied?
  files:
    hotel.txt: "The hotel has 160 rooms on 5 floors."
    tonight.txt: "Tonight 104 rooms are occupied."
  expected: 65
- id: lakes
  goal: How much deeper is Lake Senna than Lake Varn?
  files:
    Lake Senna.txt: "Lake Senna is 148 metres deep. It has 12 islands."
    Lake Varn.txt: "Lake Varn is 93 metres deep. It was first mapped in 1874."
  expected: 55
- id: alarms
  goal: Which alarm service is cheaper over two years, Sentry or Warden?
  files: &alarms
    sentry.md: "Sentry charges $32 a month. Installation costs $90."
    warden.md: "Warden charges $21 a month, plus $310 for installation."
  expected: Warden
- {id: alarm-year, goal: "What does Sentry cost in the first year?", files: *alarms, expected: 474}
- id: courier
  goal: What does the courier charge for the parcel to Tartu?
  files:
    tariff.md: "The courier charges $2.40 per kg."
    parcels.md: "The parcel to Tartu weighs 35 kg. The parcel to Riga weighs 18 kg."
  expected: 84
- id: shelves
  goal: How many shelves are needed for the archive?
  files:
    archive.txt: "The archive consists of 756 binders from 14 departments."
    shelving.txt: "One shelf takes 28 binders."
  expected: 27
- id: honey
  goal: How much did the beekeeper earn from honey?
  files:
    market.md: "The beekeeper sold 85 jars of honey and 30 candles."
    prices.md: "A jar of honey sells for $9. A candle sells for $6."
  expected: 765
- id: flour
  goal: How many grams of flour do we need for the order?
  files:
    recipe.txt: "Each pizza takes 220 grams of flour and bakes for 8 minutes."
    order.txt: "The order is for 45 pizzas."
  expected: 9900
- id: complaints
  goal: By how many did the complaints drop between the first and the second quarter?
  files:
    first-quarter.md: "In the first quarter we received 412 complaints."
    second-quarter.md: "In the second quarter we received 287 complaints."
  expected: 125
- id: repair
  goal: What is the total bill for the boiler repair?
  files:
    parts.txt: "The parts for the boiler repair cost $215."
    labour.txt: "The plumber charges $70 an hour. The repair took 3 hours."
  expected: 425
- id: fare
  goal: What will the season ticket cost after the increase?
  files:
    fares.txt: "The season ticket costs $1,150. It is valid in 4 zones."
    notice.txt: "In January all fares increase by 6%."
  expected: 1219
