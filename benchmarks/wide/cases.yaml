# Wide goals, held out: report scores on these, and tune on tuning.yaml.
# The goals are model-written and model-labelled, without sight of goalgraph's prompts. All people and firms are made up.

- id: party-headcount
  goal: >-
    The caterer wants a headcount for our anniversary party. Going through the replies, how many guests are coming?
  files:
    replies/abbott.txt: |
      Dear Rosa, what a lovely idea to mark twenty years with a party. Abbott Surveyors will be there in force:
      six of us, including our two new trainees, who have heard a lot about you. One of the group is vegetarian.
      Let us know if you need to borrow any folding chairs, as we have plenty in the basement.
    replies/bright.txt: |
      Thank you for the invitation. We had hoped to send four people, but the date clashes with our stocktaking
      and nobody from Bright Lighting can get away. We are very sorry to miss it. A small something is on its way
      to you by post, and we hope to take you out to lunch later in the summer.
    replies/castell.txt: |
      Count me in, and my business partner too, so that makes two from Castell Books. We will come straight from
      the shop and may be about 30 minutes late, so please do not hold the speeches for us. Is there anywhere to
      leave a bicycle? Congratulations to the whole team on reaching such a milestone. Warmly, Huw
    replies/dacosta.txt: |
      On the phone I told you that there would be three of us. Since then two more colleagues have asked to come
      along, so please put Da Costa Travel down for five. I hope that does not upset the catering. We still have
      the very first brochure you designed for us and will bring it along for a laugh.
    replies/elm.txt: |
      Elm Street Surgery thanks you for the kind invitation. The doctors all have evening clinics that day, so I
      shall be coming on my own to represent the practice. I have no special dietary needs. Could you tell me
      whether the number 12 bus still stops outside your building? With best wishes, Anita Kaul, practice manager
    replies/foxley.txt: |
      You try keeping us away! Foxley Motors is bringing 8 people. We are closing the workshop early so that
      everyone has time to scrub up, and we have booked a minibus so nobody has to drive. If you are short of
      raffle prizes, we would be happy to put in a free service. See you on the night, Baz
    replies/garnet.txt: |
      I am replying on behalf of Ms Garnet, who is abroad until next week. She will attend and will be accompanied
      by two members of her staff. She asks me to say that she would be pleased to propose a short toast, should
      that be welcome. Kindly send directions and details of parking to this address in due course.
    replies/holm.txt: |
      Hi Rosa, sorry for the slow answer, your card was buried under the seed catalogues. Four of us from Holm
      Nurseries would love to come. Hard to believe it is 15 years since you did our first logo. We could bring
      some potted bay trees to stand by the door if you like; just say the word by Friday.
    replies/ives.txt: |
      With regret, Ives and Daughter must decline. The whole family will be in Portugal that week for a wedding,
      and the office will be shut. It sounds like a wonderful evening and we would love to see the photographs
      afterwards. Do keep us on the list for the next one, and here is to another twenty years of good work.
  output_schema:
    type: number
  expected: 29
  effects: []

- id: damp-flats
  goal: How many of the flats have a damp or mould problem right now, according to the inspection write-ups?
  files:
    inspections/flat-1.txt: |
      Visited on Monday morning with the tenant present. The kitchen and living room are clean and in good order.
      In the bathroom, black mould is growing across the ceiling above the shower, and the extractor fan does not
      run. The smoke alarm sounded when tested. The tenant asked whether she may put up shelves in the hall.
    inspections/flat-2.txt: |
      Nothing much to report here. I looked behind the wardrobes and under the sink and found no sign of damp or
      mould anywhere. One kitchen drawer has lost its handle, and the bedroom carpet is wearing thin by the door.
      The tenants plan to renew in the autumn and seem to be taking good care of the place.
    inspections/flat-3.txt: |
      The tenant was out, so I used the office key. There is a musty smell on entering. The outside wall of the
      back bedroom is wet to the touch and the wallpaper is lifting, probably because of the broken gutter above.
      Heating and hot water both work. Post for a previous occupant is piling up in the hallway.
    inspections/flat-4.txt: |
      Last year this flat had a bad patch of damp under the bay window. The repair has held: the wall is now
      completely dry and the new paint is unmarked. The oven door does not close properly and needs a hinge. The
      tenant has acquired a cat, which the lease allows, and has given us a new mobile number.
    inspections/flat-5.txt: |
      Empty since the end of last month and ready to be shown. All rooms are dry, aired and freshly decorated. The
      meters were read and photographed. The lock on the balcony door is stiff but works after oiling. I suggest
      replacing the tired lampshades before the photographer comes, as they let down an otherwise bright and
      pleasant flat.
    inspections/flat-6.txt: |
      A family of four lives here and keeps it tidy. They showed me green and black mould around both bedroom
      windows, which comes back within a week of being wiped off. The vents have been painted shut. The boiler
      certificate is in date. The entry phone crackles, but callers can be heard well enough to let them in.
    inspections/flat-7.txt: |
      The main complaint is noise from the restaurant's delivery lorries, which is outside our control. Inside,
      the moisture meter gave normal readings on every wall, and the ceilings are spotless. The smoke alarm
      battery was flat and I replaced it on the spot. A cracked tile by the front door should be seen to before
      somebody trips on it.
    inspections/flat-8.txt: |
      Basement flat, inspected last. Rising damp has left a tide mark about half a metre up the living room wall,
      and the skirting board there is soft and rotten. The tenant runs a dehumidifier all day at his own expense.
      Electrics and appliances are fine. He would like to be told in advance when any contractor is coming.
  output_schema:
    type: number
  expected: 4
  effects: []

- id: cleaning-shortlist
  goal: >-
    Shortlist the three cheapest cleaning firms by what we'd really pay per month, cheapest first. Just their names.
  files:
    quotes/apex.txt: |
      Apex Cleaning is pleased to quote for your offices. For five evening visits a week our charge is 690 pounds
      a month, with all materials included. Our staff are directly employed and wear uniform. We have looked after
      buildings in the area for 12 years and can give references from two firms in your own street. We could start
      immediately.
    quotes/bluebell.txt: |
      Thanks for showing me round on Tuesday. Bluebell would do the job for 480 pounds a month in labour, to which
      we add 95 pounds a month for supplies. We use only plant-based products. You would have the same two
      cleaners every night, and I drop in myself once a fortnight to make sure that you are happy.
    quotes/crystal.txt: |
      Our list price for premises of your size is 720 pounds monthly. However, as Crystal already cleans the floor
      below you, we can offer a permanent all-in rate of 540 pounds a month. That covers desks, floors, kitchen
      and toilets every weekday. We carry full insurance and would need a set of keys and an alarm code.
    quotes/dustbusters.txt: |
      Hello from Dustbusters! We are a small team with a big reputation. Every working day we will empty the bins,
      vacuum, mop and leave your kitchen gleaming, all for 615 pounds per month and no hidden extras. There is no
      minimum term, so if you do not love the results you can stop whenever you like. Ring Jo with questions.
    quotes/evergreen.txt: |
      Evergreen Facilities submits the following proposal. Scope: daily cleaning of 340 square metres, Monday to
      Friday. Supervision: monthly audit with a written report. Fee: 760 pounds per calendar month, inclusive of
      consumables. Cover for sickness and holidays is guaranteed from our regional pool. This proposal remains
      open for acceptance for sixty days from the date of the survey.
    quotes/fresh.txt: |
      We send our bills by the quarter, and for your office Fresh Start would charge 1,560 pounds for each three
      months, everything included. Our cleaners come early in the morning, before your staff arrive, on all five
      weekdays. We are a social enterprise and train people who have been out of work for a long time. Thank you
      for considering us.
    quotes/gleam.txt: |
      Following our survey, I can confirm a monthly price of 655 pounds, with nothing further to pay for equipment
      or products. Gleam Services would attend after six each weekday evening. We noticed that the meeting room
      carpet is stained and would shampoo it free of charge in the first week, as a welcome. I look forward to
      hearing from you.
    quotes/hartley.txt: |
      Hartley and Sons have been cleaning offices since 1987. Our basic weekday service is 450 pounds a month. The
      kitchen and toilets, which you said must be included, are a further 180 pounds a month. We bring our own
      machines and materials. My son Peter would be your contact and can usually be reached on his mobile at any
      hour.
  output_schema:
    type: array
    items:
      type: string
  checks:
  - expr: size(output) == 3
  - expr: "output[0].matches(r'(?is)Fresh')"
  - expr: "output[1].matches(r'(?is)Crystal')"
  - expr: "output[2].matches(r'(?is)Bluebell')"
  effects: []

- id: florist-interviews
  goal: >-
    I only want to interview people who have a driving licence and can work Saturdays. Who does that leave?
  files:
    applicants/amara.txt: |
      My name is Amara Cole and I have spent three years on the counter of a busy pharmacy. I hold a full driving
      licence and know the town well. Saturdays suit me perfectly, as my course runs on weekdays only. I have
      always loved flowers and did the arrangements for my sister's wedding. I could start at two weeks' notice.
    applicants/ben.txt: |
      I am keen, punctual and free to work any day of the week, including Saturdays. At present I am learning to
      drive, with my test booked for next spring. I worked in a garden centre last summer, watering, pricing and
      helping customers to their cars. My old manager there has agreed to give a reference. Yours sincerely, Ben
      Ostrow
    applicants/carys.txt: |
      After ten years as a courier, with a clean licence throughout, I am looking for something friendlier. I am
      good with maps, careful with fragile loads and cheerful on the doorstep. I should say that I care for my
      father at weekends and can only work from Monday to Friday. Thank you for reading this. Carys Pugh
    applicants/dmitri.txt: |
      Dmitri Volkov, recently retired from the post office and not ready to sit at home. I have been licensed to
      drive cars and vans for over thirty years. The only day I cannot do is Wednesday, when I look after my
      grandchildren; weekends are no trouble at all. I keep an allotment and grow dahlias for the county show.
    applicants/elif.txt: |
      I trained as a florist in Izmir and have a portfolio of bouquets and table pieces that I would be glad to
      show you. Weekend work is welcome, Saturday or Sunday. I go everywhere by bicycle and have never learned to
      drive. I speak Turkish, English and some German, and I enjoy advising customers. Kind regards, Elif Demir
    applicants/frank.txt: |
      I saw the card in your window. I have a full licence and my own estate car, and I did parcel rounds last
      Christmas. I can work every day except Saturday, when I coach a junior football team and cannot get cover. I
      am strong, tidy and do not mind early starts at the flower market. Frank Mbeki
    applicants/greta.txt: |
      Please consider me for the shop and delivery job. Until it closed I worked in a bakery, where Saturday was
      always my shift, and I would happily keep that up. I passed my driving test four years ago and often took
      the bakery's van out to cafes. I am used to tills, card machines and cashing up. Greta Lund
    applicants/hassan.txt: |
      I have just left college with a diploma in business and would like to learn how a small shop is run. I could
      help with your website and social media as well as serving. I do not have a driving licence. My weekends are
      taken up by another job, so I am looking for weekday hours only. Hassan Noor
  output_schema:
    type: array
    items:
      type: string
  checks:
  - expr: size(output) == 3
  - expr: "output.exists(name, name.matches('(?i)Amara'))"
  - expr: "output.exists(name, name.matches('(?i)Dmitri'))"
  - expr: "output.exists(name, name.matches('(?i)Greta'))"
  effects: []

- id: weather-days
  goal: >-
    For the insurer: adding up all our sites, how many working days did we lose to bad weather this week? Foremen's
    reports are in sites/.
  files:
    sites/abbey-road.txt: |
      The roof timbers went up this week and the tiles arrive on Monday. High winds meant the crane could not be
      used, and we lost three working days to the weather as a result. The client came by and has chosen grey for
      the window frames. Everyone on site has now had the safety briefing, including the two new labourers.
    sites/brook-lane.txt: |
      We stood idle for two days, but that was because the plasterboard was delivered to the wrong address. The
      weather cost us no time at all, since the work is now entirely indoors. The merchant has apologised and will
      not charge for carriage. The electrician has finished his first fix, and we expect to begin skimming the
      walls shortly.
    sites/chapel.txt: |
      Heavy rain flooded the trenches, so no work was possible on Tuesday or Wednesday. We hired a pump and were
      digging again by Thursday morning. The building inspector has passed the footings on the north side. A
      neighbour complained about mud on the pavement, and we now sweep it every afternoon before the children come
      out of school.
    sites/dairy.txt: |
      Good progress at the old dairy, with 14 of the 20 windows fitted. Frost stopped the bricklayers for one day,
      as the mortar would not have set. Otherwise the programme is holding. We found an old well under the yard,
      which has been fenced off until the engineer can look at it and tell us how to cap it.
    sites/east-quay.txt: |
      A miserable week by the water. Gales closed the site from Monday to Thursday inclusive, and only on Friday
      could we get back on the scaffold. Some sheeting was torn away but nobody was hurt and nothing else was
      damaged. I have warned the client that the handover may slip, and will send a revised programme once things
      settle.
    sites/forge.txt: |
      Storms were forecast and we expected to lose a couple of days, but they passed to the north and we worked
      the full week. The staircase is in and looks very well. Decorators start upstairs next. Could the office
      please order another skip, as the present one is nearly full and the yard wants 48 hours of notice?
    sites/glebe.txt: |
      Glebe Farm is high up and the lane was blocked by snow, which kept us off site for two days. A third day
      went because the digger broke down, though that had nothing to do with the weather. It has since been
      repaired under warranty. The drains are now laid as far as the gate and are ready for testing.
    sites/high-street.txt: |
      The shopfront is nearly complete and the signwriter is booked. Thursday was a washout, with rain too heavy
      for outside painting, so I sent the crew home for the day. On the other four days we worked normally. The
      owner hopes to open on the 28th, and I see no reason at this point why she should not.
  output_schema:
    type: number
  expected: 13
  effects: []

- id: within-policy
  goal: Apply our expenses policy to these claims. How many euros do we pay out in total?
  files:
    claims.csv: |
      claim,employee,kind,amount
      1,Noor,hotel,138
      2,Piet,meal,41
      3,Noor,meal,22
      4,Sven,taxi,57
      5,Piet,hotel,104
      6,Sven,minibar,18
      7,Noor,taxi,26
      8,Sven,meal,35
      9,Piet,parking fine,60
    policy.md: |
      # Expenses policy
      Each claim is for one night, one meal or one journey. We repay a hotel night up to 120 euros and a meal up
      to 30 euros; whoever spends more gets the limit and pays the rest. Taxis are repaid in full. We never repay
      fines or anything from a minibar.
  output_schema:
    type: number
  expected: 389
  effects: []

- id: late-replies
  goal: "Which customers are owed a credit for last week's tickets under our support terms?"
  files:
    tickets.csv: |
      customer,plan,hours_to_reply
      Arden Foods,gold,3
      Bellamy Law,silver,11
      Croft Tiles,gold,6
      Delta Sport,bronze,30
      Ember Studio,silver,15
      Finch Toys,bronze,52
      Grove Clinic,gold,2
      Haven Hostel,bronze,20
      Inkwell Press,silver,19
    support-terms.txt: |
      We promise a first reply within 4 hours on the gold plan, within 12 hours on silver and within 48 hours on
      bronze. A customer who waits longer than that is owed a credit. Inkwell Press is on a free trial, and gets
      no credits whatever the wait.
  output_schema:
    type: array
    items:
      type: string
  checks:
  - expr: size(output) == 3
  - expr: "output.exists(name, name.matches('(?i)Croft'))"
  - expr: "output.exists(name, name.matches('(?i)Ember'))"
  - expr: "output.exists(name, name.matches('(?i)Finch'))"
  effects: []

- id: weekly-wages
  goal: >-
    Do this week's gross pay from the timesheet. Anything over 40 hours is time and a half. I need it as wages.csv
    with the columns name and pay, and no totals row.
  files:
    timesheet.csv: |
      name,hours,rate
      Lotte,38,16.00
      Marek,44,18.50
      Nia,40,17.20
      Oscar,47,15.00
      Paz,22,19.00
  checks:
  - file: wages.csv
  - command: python3 judge.py
  check_files:
    judge.py: |
      import csv
      rows = list(csv.DictReader(open("wages.csv", encoding="utf-8-sig")))
      rows = [{name.strip().lower(): cell.strip() for name, cell in row.items()} for row in rows]
      found = sorted((row["name"].lower(), round(float(row["pay"].strip("$£€ ").replace(",", "")), 2)) for row in rows)
      assert found == [('lotte', 608.0), ('marek', 851.0), ('nia', 688.0), ('oscar', 757.5), ('paz', 418.0)], found
  effects: []

- id: marquee-quote
  goal: >-
    Mr Lindgren wants to hire 80 folding chairs, 10 trestle tables, a marquee and 3 patio heaters. He gets 10% off
    the hire, then add 55 for delivery. Our prices already include tax. Write him a short quote showing the total
    and save it as quote-lindgren.md.
  files:
    prices.csv: |
      item,unit_price
      folding chair,2.50
      trestle table,9.00
      marquee,340.00
      patio heater,45.00
      dance floor,210.00
      tablecloth,4.00
  checks:
  - file: quote-lindgren.md
  - command: python3 judge.py
  check_files:
    judge.py: |
      import re
      text = open("quote-lindgren.md", encoding="utf-8-sig").read()
      assert re.search(r"Lindgren", text, re.I), text
      assert re.search(r"marquee", text, re.I), text
      assert re.search(r"(?<![\d.])743\.50?(?!\d)", text, re.I), text
  effects: []

- id: electricity-memo
  goal: >-
    From the meter readings (kWh), work out how much electricity the studios used in total this quarter, what that
    costs at 28p per kWh, and which studio used most. Put those three things in a brief memo for the trustees, electricity.txt,
    with the cost in pounds and pence.
  files:
    meters.csv: |
      studio,previous,current
      Ceramics,10450,11270
      Print room,8820,9135
      Recording,22310,23550
      Textiles,5605,5790
  checks:
  - file: electricity.txt
  - command: python3 judge.py
  check_files:
    judge.py: |
      import re
      text = open("electricity.txt", encoding="utf-8-sig").read()
      assert re.search(r"(?<![\d.])2[, ]?560(?!\d)", text, re.I), text
      assert re.search(r"(?<![\d.])716\.80?(?!\d)", text, re.I), text
      assert re.search(r"(?s)Recording.{0,80}(most|highest|largest|biggest|top|heaviest|greatest)|(most|highest|largest|biggest|top|heaviest|greatest).{0,80}Recording", text, re.I), text
  effects: []

- id: restock-cupboard
  goal: >-
    Supplies run: check TON-4, PAP-1, ENV-7, LAB-2, TAP-9 and PEN-3, and wherever we're below the minimum, reorder
    the usual order size.
  effects:
  - tool: reorder
    args:
      article: TON-4
      quantity: 6
  - tool: reorder
    args:
      article: ENV-7
      quantity: 500
  - tool: reorder
    args:
      article: TAP-9
      quantity: 36

- id: chase-invoices
  goal: >-
    Look up invoices R-2041, R-2044, R-2049, R-2053 and R-2058. Send a reminder for each one that isn't fully paid,
    and tell me how many euros are still outstanding altogether.
  output_schema:
    type: number
  expected: 2520
  effects:
  - tool: send_reminder
    args:
      invoice: R-2044
  - tool: send_reminder
    args:
      invoice: R-2049
  - tool: send_reminder
    args:
      invoice: R-2058
