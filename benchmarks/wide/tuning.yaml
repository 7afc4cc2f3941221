# Wide goals to tune on. Scores are reported on cases.yaml, which has goals of the same kinds on other subjects.
# The goals are model-written and model-labelled, without sight of goalgraph's prompts. All people and firms are made up.

- id: travel-claims
  goal: >-
    I need to tell payroll how much we owe staff for March travel. What do the claims in the trips folder come to
    altogether, in pounds?
  files:
    trips/okafor.txt: |
      Hello Bea, I am back from the trade fair in Leeds, which was busier than last year. The hotel came to 260
      pounds for two nights and the train was 152 pounds return. Meals were provided by the organisers, so there
      is nothing else to claim. I will drop the receipts on your desk on Thursday. Thanks, Chidi Okafor
    trips/lindqvist.txt: |
      Expense note from Maja Lindqvist. I drove to the Harrogate client for the annual review and was home the
      same evening. Please pay me back 87 pounds in all, which covers both mileage and parking. The client paid
      for lunch. They seemed happy with the service and want to talk about a second site in the spring.
    trips/baptiste.txt: |
      The installation in Cardiff overran because the lift was out of order, so I had to stay the night. My claim
      is for 305 pounds altogether. The original estimate of 190 pounds that I gave my manager did not include the
      room, so ignore that one. Scans of everything are in the shared drive. Regards, Remy Baptiste
    trips/novak.txt: |
      Petra Novak here. You asked everyone for their March travel. I did go to the Glasgow workshop, and the
      flight cost 178 pounds, but it went straight on the company card and finance has already settled it. I paid
      for nothing myself, so I am claiming nothing. The slides from the workshop are on the intranet for anyone
      interested.
    trips/haddad.txt: |
      Two taxi rides to report, both on the day of the audit, when I had to carry the archive boxes across town.
      Going out cost 29 pounds and coming back, in the rush hour, 35 pounds. I paid both in cash. Sorry that one
      receipt is crumpled; it went through the wash in my jacket. Samir Haddad, compliance
    trips/whitlock.txt: |
      To accounts, from June Whitlock
      Amount to be repaid: 231 pounds.
      This was for the recruitment day at the university in Bristol, where we collected about 40 applications from
      final-year students. The sum includes my rail ticket and the excess luggage for the banner stand. My bank
      details have not changed since the last claim, so the usual account is fine.
    trips/tanaka.txt: |
      Apologies for sending this late. The supplier visit in Derby went well and the new packaging samples should
      reach us next week. I hired a small car for the day, as the factory is nowhere near a station. With fuel it
      cost me 149 pounds, which I would like back with the April payroll if possible. Best, Emi Tanaka
    trips/moreau.txt: |
      Luc Moreau, sales, three days in Dublin seeing distributors. Out of my own pocket I spent 518 pounds,
      already converted from euros at the rate on my bank statement. That figure has the ferry, the guest house
      and two dinners in it. We signed one distributor on the spot, and a second has asked for a revised price
      list.
  output_schema:
    type: number
  expected: 1766
  effects: []

- id: dinner-venues
  goal: >-
    We'll be 60 for a sit-down staff dinner and one colleague uses a wheelchair. Going by the replies in venues/,
    which places would work? Names only.
  files:
    venues/alder.txt: |
      Thank you for thinking of Alder Hall. Our main room seats 80 at round tables and looks out over the river.
      The whole building is on one level with a ramp at the entrance, so wheelchair users can reach every part of
      it. We have our own kitchen team, and there is free parking behind the building for about 30 cars.
    venues/brickworks.txt: |
      The Brickworks is a converted factory with exposed beams and a lot of character. Events take place in the
      loft, which can only be reached by two flights of stairs; sadly there is no lift and no wheelchair access.
      We can seat 120 for dinner. A sound system is included, and you are welcome to bring your own caterer.
    venues/corn.txt: |
      Greetings from the Corn Exchange. We are fully wheelchair accessible, with a lift and adapted toilets on
      each floor. On your date the large hall is taken by a wedding, but we can offer the committee room, where 45
      people can sit down to eat. The station is five minutes away on foot and the bar stays open until midnight.
    venues/dovecote.txt: |
      Dovecote Farm would be delighted to host your dinner. Guests who use wheelchairs will find paved paths and
      level doors throughout. The barn is heated, and we lay it for as many as seventy seated diners. Most of what
      we serve is grown here. As we are some way out of town, we suggest booking a coach for the return journey.
    venues/eastgate.txt: |
      Eastgate Gallery hire details: the exhibition floor holds 110 people standing, or 50 for a seated meal.
      Step-free access from the street suits wheelchairs. Red wine and candles are not permitted because of the
      artworks. A member of our staff stays throughout the evening, and all guests must have left by eleven so
      that the alarms can be set.
    venues/ferry.txt: |
      How about dinner afloat? The Ferry Queen leaves the town quay at seven and cruises for three hours while a
      four-course meal is served. There are places at table for 90. Please note that boarding is by a steep,
      narrow gangway, and we regret that we cannot take wheelchairs. Sailings go ahead in all weather except thick
      fog.
    venues/granary.txt: |
      Further to your call, I can confirm that the Granary is free that Friday. Since last year's refit, when we
      put in a lift, all rooms can be used by guests in wheelchairs. Seated capacity is 64. We ask for a deposit
      when you book, and final numbers ten days ahead. Our chef is happy to cater for any diet.
    venues/hilltop.txt: |
      Hilltop Lodge is a small family-run restaurant with a log fire and views across the valley. For private
      parties we close to the public and can seat 36. Being an old listed cottage with steps between the rooms, it
      is unfortunately not suitable for wheelchairs. We would be glad to send you our winter menus, which change
      every month.
  output_schema:
    type: array
    items:
      type: string
  checks:
  - expr: size(output) == 3
  - expr: "output.exists(name, name.matches('(?i)Alder'))"
  - expr: "output.exists(name, name.matches('(?i)Dovecote'))"
  - expr: "output.exists(name, name.matches('(?i)Granary'))"
  effects: []

- id: best-branches
  goal: >-
    Which three of our gyms signed up the most new members in May? Best first. The managers' reports are attached.
  files:
    branches/ashby.txt: |
      Ashby had a steady month. We signed up 34 new members, most of them after the open evening, and 9 people
      left. The rowing machines were serviced and the leak in the changing room has finally been fixed. Next month
      we are trying an early class for commuters, starting at half past six, and will report on how it goes.
    branches/bexley.txt: |
      Roadworks outside the door made parking difficult for three weeks, and we feared the worst. As it turned
      out, the leaflet drop worked very well: fifty-eight people joined Bexley in May. Two instructors finished
      their first aid course. We still need a decision from head office about replacing the reception desk, which
      is coming apart at one corner.
    branches/colne.txt: |
      Report from Colne. Our target was 70 new memberships and we reached 41, so there is work to do. A budget gym
      has opened across the road and is giving away the first month. Existing members are loyal, though, and the
      swimming lessons are full. I would like to discuss a family rate at the next meeting of managers.
    branches/denton.txt: |
      Good news from Denton, where the deal with the hospital has started to pay off. It brought in 38 new
      members, and another 25 joined in the ordinary way. Evenings are now crowded, and we have had a few
      complaints about waiting for the weights. The sauna was closed for two days while an electrician replaced
      the heater.
    branches/epsom.txt: |
      With 940 members on the books Epsom remains the largest club, and there is not much room to grow. New
      joiners in May numbered 22. We spent most of the month repainting the studios, working at night so that no
      classes were lost. The cafe has a new supplier, and takings there are slightly up on the spring.
    branches/frome.txt: |
      A short note this time, as I am covering the front desk myself while Dana is on leave. Frome welcomed 49 new
      members. The outdoor boot camp has been popular in the fine weather and the council has agreed that we may
      use the park until September. One treadmill is out of action, awaiting a part from the maker.
    branches/goole.txt: |
      We handed out 85 free day passes at the town show, but so far they have not turned into much. Only 17 people
      took out a membership at Goole during the month. I plan to ring everyone who used a pass. On the bright
      side, the hygiene inspection went without a hitch and the car park has new lights.
    branches/hythe.txt: |
      Hythe, May summary
      Cancellations: 14, mainly students going home for the summer. New members: 52, which is our best result
      since opening. The yoga teacher who joined in April has a waiting list, so we are adding a Sunday session.
      Please could someone chase the sign company, since the letters over the entrance still do not light up at
      night.
  output_schema:
    type: array
    items:
      type: string
  checks:
  - expr: size(output) == 3
  - expr: "output[0].matches(r'(?is)Denton')"
  - expr: "output[1].matches(r'(?is)Bexley')"
  - expr: "output[2].matches(r'(?is)Hythe')"
  effects: []

- id: plumbing-bill
  goal: "What should we bill Marlow School for this month's jobs, before VAT? Our rates are in rates.md."
  files:
    jobs.csv: |
      job,customer,type,hours
      1,Marlow School,standard,3
      2,Tern Hotel,emergency,2
      3,Marlow School,emergency,1.5
      4,Oakes Bakery,standard,4
      5,Marlow School,standard,2.5
      6,Tern Hotel,standard,6
      7,Marlow School,warranty,2
      8,Oakes Bakery,emergency,1
    rates.md: |
      # Rates
      Standard work is charged at 48 pounds an hour. Emergency work is 80 pounds an hour, plus a call-out fee of
      35 pounds for each emergency job. Work under warranty is free. All prices are before VAT.
  output_schema:
    type: number
  expected: 419
  effects: []

- id: commissions
  goal: >-
    Everyone gets 4% commission on their sales. Work out April's from sales.csv and save it as commission.csv with
    the columns seller and commission, one line per person and no total line.
  files:
    sales.csv: |
      date,seller,sale
      2026-04-02,Ines,1200
      2026-04-03,Tom,850
      2026-04-09,Priya,2300
      2026-04-11,Ines,640
      2026-04-15,Tom,1950
      2026-04-18,Walt,400
      2026-04-22,Priya,1150
      2026-04-27,Ines,910
  checks:
  - file: commission.csv
  - command: python3 judge.py
  check_files:
    judge.py: |
      import csv
      rows = list(csv.DictReader(open("commission.csv", encoding="utf-8-sig")))
      rows = [{name.strip().lower(): cell.strip() for name, cell in row.items()} for row in rows]
      found = sorted((row["seller"].lower(), round(float(row["commission"].strip("$£€ ").replace(",", "")), 2)) for row in rows)
      assert found == [('ines', 110.0), ('priya', 138.0), ('tom', 112.0), ('walt', 16.0)], found
  effects: []

- id: parcel-claims
  goal: >-
    Can you track PX301, PX317, PX322, PX348 and PX356? For any that got lost or damaged, file a claim for the full
    declared value. Leave the others alone.
  effects:
  - tool: file_claim
    args:
      parcel: PX317
      cents: 12950
  - tool: file_claim
    args:
      parcel: PX348
      cents: 8075
