# Goals that look up two or three facts and calculate. The documents and answers are invented and model-written.
# Tune on calculations_tuning.yaml, not on these.
- id: generator
  goal: What does leasing the generator cost for 8 months, including installation?
  files:
    lease.md: "The generator is leased for $275 a month. Installation costs $420. It delivers 40 kW."
  expected: 2620
- id: vineyards
  goal: How many bottles did the two vineyards fill altogether?
  files: &vineyards
    monteverde.txt: "Monteverde vineyard filled 46,800 bottles from 13 hectares. It was planted in 1972."
    rosenau.txt: "Rosenau vineyard filled 29,400 bottles from 7 hectares. It was planted in 2004."
  expected: 76200
- {id: bottles-hectare, goal: "How many bottles per hectare did Rosenau fill?", files: *vineyards, expected: 4200}
- id: hardware
  goal: What do 12 hinges and 3 locks cost?
  files:
    price-list.txt: "Hinge: $2.25\nHandle: $7\nLock: $16.50"
    branch.txt: "The branch opens at 7 and has 20 parking spaces."
  expected: 76.5
- id: glasses
  goal: What do the glasses cost with the pensioners' discount?
  files:
    optician.md: "The glasses cost $340. An eye test costs $55."
    offers.md: "Pensioners get a discount of 10%."
  expected: 306
- id: backup
  goal: How many minutes will it take to copy the backup?
  files:
    backup.txt: "The backup is 840 gigabytes, in 2,300 files."
    network.txt: "The link copies 12 gigabytes a minute."
  expected: 70
- id: deliveries
  goal: What is the average number of deliveries of the three couriers?
  files:
    amara.txt: "Amara made 132 deliveries."
    bruno.txt: "Bruno made 98 deliveries in 5 shifts."
    chen.txt: "Chen made 115 deliveries."
  expected: 115
- id: voucher
  goal: How much is left on the gift card?
  files:
    card.md: "The gift card was loaded with $300. It expires in 2028."
    purchases.md: "It paid $84 for shoes and $129 for a coat."
  expected: 87
- id: germination
  goal: What percentage of the seeds sprouted?
  files:
    sowing.txt: "We sowed 750 seeds in 15 trays."
    count.txt: "After 10 days, 630 seeds had sprouted."
  expected: 84
- id: tunnels
  goal: How much shorter is the Harlow Tunnel than the Eiger Tunnel?
  files:
    Harlow Tunnel.txt: "The Harlow Tunnel is 3,450 metres long and has 2 lanes."
    Eiger Tunnel.txt: "The Eiger Tunnel is 5,120 metres long. It opened in 1979."
  expected: 1670
- id: broadband
  goal: Which broadband offer is cheaper over 18 months, Fibrenet or Skyline?
  files:
    fibrenet.md: "Fibrenet is $39 a month. The router costs $150."
    skyline.md: "There is a connection fee of $25. After that Skyline charges $45 a month."
  expected: Skyline
- id: tutor
  goal: What do we owe the tutor for Leon's lessons?
  files:
    rates.md: "The tutor charges $45 per lesson."
    diary.md: "Leon had 9 lessons. Mia had 6 lessons."
  expected: 405
- id: tables
  goal: How many tables do we need for the wedding guests?
  files:
    invitations.txt: "There are 134 wedding guests, from 4 countries."
    venue.txt: "Each table seats 8 guests."
  expected: 17
- id: composer
  goal: How old was Greta Lindholm when her first symphony was performed?
  files:
    Greta Lindholm.txt: "Greta Lindholm was a composer, born in 1867 in Turku. She wrote 6 symphonies."
    premieres.txt: "Lindholm's first symphony was performed in 1899."
  expected: 32
- id: emissions
  goal: By what percentage did the emissions fall from 2020 to 2024?
  files:
    2020.md: "In 2020 the mill's emissions were 5,600 tonnes."
    2024.md: "In 2024 the mill's emissions were 4,200 tonnes."
  expected: 25
- id: removal
  goal: What is the total price of the move?
  files:
    crew.txt: "The crew costs $110 an hour. The move takes 6 hours."
    truck.txt: "The truck for the move costs $180."
  expected: 840
- id: prize
  goal: How much does each winner get of the prize?
  files:
    lottery.md: "The prize is $91,000."
    draw.md: "There are 7 winners, out of 52,000 players."
  expected: 13000
- id: candles
  goal: How much profit does the shop make on a candle?
  files:
    shelf.md: "A candle sells for $14."
    costs.md: "The wax for a candle costs $3.50, and the jar costs $2."
  expected: 8.5
- id: rent-rise
  goal: What will the rent be after the rise?
  files:
    tenancy.txt: "The rent is $1,350 a month. The flat has 4 rooms."
    letter.txt: "From July there is a rise of 6%."
  expected: 1431
- id: bricks
  goal: How much do the bricks for the wall weigh?
  files:
    drawing.txt: "The wall takes 650 bricks and is 2 metres high."
    datasheet.txt: "One brick weighs 2.8 kg."
  expected: 1820
