# Goals that look up two or three facts and calculate. The documents and answers are invented and model-written.
# Tune on calculations_tuning.yaml, not on these.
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
- id: course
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
- id: visitors
  goal: What was the average number of visitors over the three days?
  files:
    friday.txt: "On Friday the fair had 1,840 visitors."
    saturday.txt: "On Saturday the fair had 3,310 visitors."
    sunday.txt: "On Sunday the fair had 2,650 visitors."
  expected: 2600
- id: loan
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
