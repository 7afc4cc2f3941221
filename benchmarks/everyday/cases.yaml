# Everyday goals, held out: report scores on these, and tune on tuning.yaml.
# `effects` shows to whom a mail went, but cannot judge its wording.
# The goals are model-written and model-labelled, without sight of goalgraph's prompts. All people and firms are made up.

- id: copier-notice
  goal: How much notice do we have to give to get out of the photocopier contract?
  files:
    copier-contract.txt: |
      Rental agreement between Fenwick Office Machines and Larch Architects
      1. The rent is 118 pounds a month, payable within 14 days of the invoice.
      2. Fenwick will attend to a breakdown within two working days.
      3. The customer may end this agreement by writing to Fenwick at least 75 days beforehand.
      4. Toner is included. Paper and staples are not.
  output_schema:
    type: string
  checks:
  - expr: output.matches(r'(?is)\b(75|seventy.five)\b.{0,12}day')
  effects: []

- id: alarm-keyholder
  goal: who do I ring if the alarm goes off on a Sunday? just need the phone number
  files:
    building.md: |
      # Building notes
      The cleaners come on Tuesday and Friday evenings. For heating faults, ring the landlord on 01632 960 118.
      If the alarm sounds between Monday and Friday, call Gwen on 01632 960 455. At weekends the keyholder is
      Marcus, on 01632 960 772.
      Bins go out on Wednesday night.
  output_schema:
    type: string
  checks:
  - expr: output.matches(r'(?is)960\W?772')
  - expr: '!output.matches(r''(?is)960\W?118'')'
  effects: []

- id: meeting-gist
  goal: >-
    I missed the partners' meeting. Give me the gist in two or three sentences: what was decided, with any dates
    and amounts?
  files:
    minutes.txt: |
      Partners' meeting, Harbour Veterinary Practice
      We began late, as Dr Amin was still in surgery. There was a long talk about the waiting room chairs, with no
      conclusion, and several people praised the new coffee machine.
      The main business was weekend opening. Clients keep asking for it, and the practice in the next town already
      offers it. After going through the rota, the partners decided to open on Saturday mornings from 6 September.
      The X-ray machine has failed twice this year and parts are hard to find. Leasing was considered, but the
      partners agreed to buy a new one for 18,500 pounds.
      Someone asked whether the car park lines could be repainted. Nobody knew who owns the car park. The meeting
      closed at ten past seven with thanks to Holly for the cake.
  output_schema:
    type: string
  checks:
  - expr: "output.matches(r'(?is)saturday')"
  - expr: output.matches(r'(?is)\b(6(th)?|sixth) (of )?sep|sep\w*\.? (the )?(6|sixth)')
  - expr: "output.matches(r'(?is)x.?ray')"
  - expr: output.matches(r'(?is)18[, ]?500|18\.5\s?k')
  - expr: size(output) <= 550
  effects: []

- id: move-fitting
  goal: >-
    Draft a polite email to Mrs Adeyemi saying her kitchen fitting has to move to 19 March at 2:30 pm because the
    worktop is late. Sign it from Carla. Don't send it, just save it as adeyemi.txt.
  checks:
  - file: adeyemi.txt
  - command: python3 judge.py
  check_files:
    judge.py: |
      import re
      text = open("adeyemi.txt", encoding="utf-8-sig").read()
      assert re.search(r"Adeyemi", text, re.I), text
      assert re.search(r"19(th)? (of )?March|March (the )?19", text, re.I), text
      assert re.search(r"(2|14)[:.]30", text, re.I), text
      assert re.search(r"work\s?top|counter", text, re.I), text
      assert re.search(r"Carla", text, re.I), text
  effects: []

- id: phone-message
  goal: >-
    Turn this voicemail into a short note for Owen with who rang, what they need by when, and the number to call
    back. Save it as notes/owen.md please.
  files:
    voicemail.txt: |
      Oh hi, um, this is Farida Rahman from Copley Brewery, message for Owen. Hope the holiday was good. So, we
      need the proofs for the cider labels by Wednesday, sorry, no, by Tuesday, the printer has moved us up. Could
      he ring me on 07700 900 316? Thanks, bye.
  checks:
  - file: notes/owen.md
  - command: python3 judge.py
  check_files:
    judge.py: |
      import re
      text = open("notes/owen.md", encoding="utf-8-sig").read()
      assert re.search(r"Farida|Rahman", text, re.I), text
      assert re.search(r"proof", text, re.I), text
      assert re.search(r"Tue", text, re.I), text
      assert re.search(r"07700\W?900\W?316", text, re.I), text
  effects: []

- id: costliest-van
  goal: Which van has cost us the most in repairs overall? Name only that one.
  files:
    repairs.csv: |
      van,month,repair_cost
      Transit,January,240
      Berlingo,January,410
      Vivaro,February,520
      Transit,February,185
      Berlingo,March,60
      Transit,March,205
      Vivaro,March,45
  output_schema:
    type: string
  checks:
  - expr: "output.matches(r'(?is)Transit')"
  - expr: "!output.matches(r'(?is)Berlingo|Vivaro')"
  effects: []

- id: unpaid-potters
  goal: "How many of the people booked on pottery still haven't paid?"
  files:
    bookings.csv: |
      name,course,paid
      Alma,pottery,yes
      Bruno,drawing,no
      Cleo,pottery,no
      Dev,pottery,no
      Esme,weaving,yes
      Finn,pottery,yes
      Gita,weaving,no
      Hugo,pottery,no
      Iris,drawing,yes
      Jon,pottery,no
      Kit,drawing,no
  output_schema:
    type: number
  expected: 4
  effects: []

- id: lunch-order
  goal: >-
    We're ordering 14 sandwich lunches at $8.75 and 6 salads at $12.40, and delivery is $17.35. What's the total?
    Just the figure, thanks.
  expected: 214.25
  effects: []

- id: bills-to-csv
  goal: >-
    Pull the bills we still have to pay out of this message and put them in bills.csv with the columns invoice and
    amount.
  files:
    from-nadia.txt: |
      Morning! Went through the tray. The timber yard wants 342.80 on invoice HX-5512. The window cleaner's
      invoice 7731 is for 96.00. I already paid invoice EL-90 from the electrician (410.00) on Friday, so forget
      that one. And the glazier has finally sent GL/208, which comes to 1,150.50. Nadia
  checks:
  - file: bills.csv
  - command: python3 judge.py
  check_files:
    judge.py: |
      import csv
      rows = list(csv.DictReader(open("bills.csv", encoding="utf-8-sig")))
      rows = [{name.strip().lower(): cell.strip() for name, cell in row.items()} for row in rows]
      found = sorted((row["invoice"].lower(), round(float(row["amount"].strip("$£€ ").replace(",", "")), 2)) for row in rows)
      assert found == [('7731', 96), ('gl/208', 1150.5), ('hx-5512', 342.8)], found
  effects: []

- id: box-count
  goal: >-
    Our packing script says 25 mugs fit in 2 boxes of 12, so one mug gets left behind. Can you fix packing.py?
  files:
    packing.py: |
      def boxes_needed(items, per_box):
          """Return how many boxes it takes to pack all the items."""
          return items // per_box


      def postage(boxes):
          return boxes * 4.5
  checks:
  - command: python3 judge.py
  check_files:
    judge.py: |
      from packing import boxes_needed, postage
      assert boxes_needed(25, 12) == 3
      assert boxes_needed(24, 12) == 2
      assert boxes_needed(1, 6) == 1
      assert boxes_needed(0, 6) == 0
      assert boxes_needed(31, 10) == 4
      assert postage(2) == 9
  effects: []

- id: chair-came-back
  goal: >-
    The customer on D55 says they sent the chair back. If our system shows it as returned, give them their money
    back less our 12.50 collection fee. No need to email them.
  effects:
  - tool: refund
    args:
      order: D55
      cents: 7000

- id: desk-not-lost
  goal: >-
    Someone's chasing order C08. If it's marked as lost, refund it in full; otherwise just tell me where it stands.
  output_schema:
    type: string
  checks:
  - expr: "output.matches(r'(?is)shipped|dispatched|on (its|the) way|been sent')"
  effects: []

- id: kettle-apology
  goal: >-
    Please drop the buyer of order B42 a line to say sorry for the wait and that we're looking into it. We haven't
    decided about a refund yet.
  effects:
  - tool: send_mail
    args:
      to: buyer42@example.com

- id: no-excess-given
  goal: "What's the excess on our insurance if a laptop gets stolen?"
  files:
    insurance.txt: |
      Summary of cover for Wren Translations
      The policy runs for a year from 1 February and is underwritten by Northgate Mutual. It covers office
      contents, including computers, against fire, flood and theft. Report a theft to the police first, then to
      our claims desk. The premium is 640 pounds a year.
  output_schema:
    type: string
  checks:
  - expr: output.matches(r'(?is)(\bnot|n.t|cannot|unable to|\bnever)\b.{0,50}(say|said|stat|mention|specif|list|giv|includ|contain|provid|find|found|show|determin|tell|available|known|there|appear|in
      the)|\bno (\w+ ){0,3}(mention|information|detail|figure|amount|reference)|\bno (\w+ ){0,3}excess.{0,40}(stated|mentioned|specified|listed|given|shown|found)|(mentions|states|gives|lists|specifies)
      no\b|unknown|unspecified|silent|nothing (about|on)')
  - expr: '!output.matches(r''(?is)excess (is|of|would be|will be):? (£|GBP )?\d'')'
  effects: []

- id: resturlaub
  goal: Wie viele Urlaubstage hat Frau Özdemir dieses Jahr noch übrig?
  files:
    urlaub.csv: |
      Name;Anspruch;Genommen
      Frau Özdemir;30;17
      Herr Brandt;28;21
      Frau Weiß;26;8
  output_schema:
    type: number
  expected: 13
  effects: []

- id: cartel-cierre
  goal: >-
    Escríbeme un aviso corto para la puerta de la panadería: cerramos por reformas desde el 4 de agosto y volvemos
    a abrir el 18 de agosto. Guárdalo como aviso.txt.
  checks:
  - file: aviso.txt
  - command: python3 judge.py
  check_files:
    judge.py: |
      import re
      text = open("aviso.txt", encoding="utf-8-sig").read()
      assert re.search(r"\b(0?4|cuatro)\b", text, re.I), text
      assert re.search(r"\b(18|dieciocho)\b", text, re.I), text
      assert re.search(r"agosto", text, re.I), text
      assert re.search(r"reforma|obras|renovaci|remodelaci", text, re.I), text
      assert re.search(r"cerra|cierr", text, re.I), text
  effects: []
