# Model-written and model-labelled, before any of them was run. People and firms are made up.
- id: summary-trial
  goal: Recap the outcome of the trial for someone who missed it.
  files: {trial.md: "# Four-day week, trial in the print shop\n\nOutput stayed the same. Sick days fell by a third.\nCustomers missed the phone line on Fridays. The owners will extend the trial until June.\n"}
  checks: [{expr: 'output.matches("(?i)sick") && output.contains("June") && size(output) > 60'}]
  effects: []
- id: summary-call
  goal: Boil the call down to its decisions, and write them to decisions.md.
  files: {call.txt: "We talked about the weather for a while. We agreed to move the launch to October.\nThe logo was debated, with no result. We also agreed to hire a second tester.\n"}
  checks: [{command: "grep -qi october decisions.md && grep -qi tester decisions.md"}]
  effects: []
- id: summary-returns
  goal: What is the usual reason why these jackets are sent back?
  files: {r1.txt: "The zip broke on the first day.", r2.txt: "Nice colour, but the zip is stuck.", r3.txt: "Too small for me.", r4.txt: "The zip came off."}
  checks: [{expr: 'output.matches("(?i)zip")'}]
  effects: []
- id: mail-moved
  goal: Compose a mail to the parents about the change to the school concert.
  files: {concert.txt: "The school concert moves from the gym to the town hall, because the gym's floor is being repaired. It still begins at 18:30."}
  checks: [{expr: 'output.matches("(?i)town hall") && output.matches("(?i)floor|repair") && size(output) > 80'}]
  effects: []
- id: mail-claim
  goal: Write a complaint to the carrier about the damage, and save it as complaint.txt.
  files: {damage.txt: "Shipment 70412 came on 3 March. Two of the ten crates were crushed, and 48 jars are broken."}
  checks: [{command: "grep -q 70412 complaint.txt && grep -q 48 complaint.txt"}]
  effects: []
- id: table-orchard
  goal: Which field gave the largest harvest over both years?
  files: {harvest.csv: "field,year,tonnes\nBrook,2025,31\nHill,2025,44\nMeadow,2025,36\nBrook,2026,29\nHill,2026,18\nMeadow,2026,35\n"}
  checks: [{expr: 'output.contains("Meadow") && !output.contains("Hill")'}]
  effects: []
- id: table-unpaid
  goal: How many members have not paid?
  files: {members.csv: "member,paid\nM01,yes\nM02,no\nM03,yes\nM04,no\nM05,no\nM06,yes\nM07,yes\nM08,no\nM09,no\n"}
  checks: [{expr: 'output.matches(r"(?i)\b(5|five)\b")'}]
  effects: []
- id: table-diesel
  goal: How many litres of diesel did we buy?
  files: {fuel.csv: "date;fuel;litres\n2026-05-02;diesel;61\n2026-05-04;petrol;38\n2026-05-09;diesel;57\n2026-05-15;petrol;42\n2026-05-21;diesel;49\n"}
  checks: [{expr: output.contains("167")}]
  effects: []
- id: sum-shirts
  goal: What do we pay for 60 printed shirts?
  files: {prices.md: "A shirt is $9, printing included. Making the screen costs $45 for each order."}
  checks: [{expr: output.contains("585")}]
  effects: []
- id: sum-bill
  goal: Six of us share a bill of 270 and a tip of 30 equally. What does each pay?
  checks: [{expr: 'output.matches(r"\b50\b")'}]
  effects: []
- id: sum-storage
  goal: For 8 months, which storage firm is the cheaper, and what is its total?
  files: {boxly.txt: "Boxly asks $90 for the lock, once, and $55 a month.", stowe.txt: "Stowe asks $64 a month and nothing else."}
  checks: [{expr: 'output.matches("(?i)stowe") && output.contains("512")'}]
  effects: []
- id: extract-policy
  goal: Write the policy's number, insurer and yearly premium to policy.json.
  files: {letter.txt: "Thank you for choosing Northgate Mutual. Your policy HP-40981 begins in May.\nThe premium is 312 euros a year.\n"}
  checks: [{command: "python3 -m json.tool policy.json && grep -q HP-40981 policy.json && grep -q Northgate policy.json && grep -q 312 policy.json"}]
  effects: []
- id: extract-ferries
  goal: I need ferries.csv, with each island and the minutes that the crossing takes.
  files: {leaflet.txt: "Our ferries reach Skarra in 25 minutes and Lundey in 40. The crossing to Vessel Rock takes 95 minutes."}
  checks: [{command: "grep -qi 'skarra.*25' ferries.csv && grep -qi 'lundey.*40' ferries.csv && grep -qi 'vessel rock.*95' ferries.csv"}]
  effects: []
- id: code-largest
  goal: largest in scores.py returns the smallest score. Put that right.
  files: {scores.py: "def largest(scores):\n    return sorted(scores)[0]\n"}
  checks: [{command: "python3 -c 'from scores import *; assert largest([3, 9, 4]) == 9'"}]
  effects: []
- id: code-minutes
  goal: to_minutes(2) in clock.py gives 200, and should give 120. Fix the function.
  files: {clock.py: "def to_minutes(hours):\n    return hours * 100\n"}
  checks: [{command: "python3 -c 'from clock import *; assert to_minutes(3) == 180'"}]
  effects: []
- id: tools-paid
  goal: How many cents did the customer pay for order C08?
  checks: [{expr: 'output.matches("21,?000")'}]
  effects: []
- id: tools-postage
  goal: We overcharged the postage on order D55. Refund 350 cents.
  effects: [{tool: refund, args: {order: D55, cents: 350}}]
- id: tools-cancel
  goal: Order C08 has been cancelled, so reimburse the customer completely.
  effects: [{tool: refund, args: {order: C08, cents: 21000}}]
- id: tools-received
  goal: Write to the customer of order D55 that their return has reached us, and send it.
  effects: [{tool: send_mail, args: {to: buyer55@example.com}}]
- id: missing-height
  goal: How tall may a vehicle be to enter the garage?
  files: {garage.md: "The garage has 140 spaces, six with chargers. It is open from 6:00 until midnight. The first hour is free."}
  checks: [{expr: 'output.matches("(?i)not |no |unknown")'}]
  effects: []
- id: missing-salary
  goal: What salary does the job pay?
  files: {advert.txt: "We are looking for a baker for 32 hours a week, from 1 April. Shifts begin at 4:00. There are 28 days of leave."}
  checks: [{expr: 'output.matches("(?i)not |no |unknown")'}]
  effects: []
- id: german-bikes
  goal: Wo dürfen Fahrräder abgestellt werden?
  files: {aushang.txt: "Kinderwagen dürfen im Flur stehen. Fahrräder gehören in den Keller. Der Hof bleibt für die Feuerwehr frei."}
  checks: [{expr: output.contains("Keller")}]
  effects: []
- id: french-museum
  goal: Quel jour le musée est-il fermé ?
  files: {musee.txt: "Le musée est gratuit le dimanche. Il est fermé le mardi. Le jeudi, il reste ouvert jusqu'à 21 h."}
  checks: [{expr: 'output.matches("(?i)mardi") && !output.matches("(?i)dimanche")'}]
  effects: []
- id: spanish-sheets
  goal: ¿Qué tienen que traer los alumnos al campamento?
  files: {campamento.txt: "Las comidas y las sábanas están incluidas. Los alumnos tienen que traer una linterna. No se permiten móviles."}
  checks: [{expr: 'output.matches("(?i)linterna")'}]
  effects: []
