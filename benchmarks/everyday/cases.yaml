# Model-written and model-labelled, before any of them was run. People and firms are made up.
- id: summary-inspection
  goal: Give the landlord a brief account of this inspection.
  files: {inspection.md: "# Inspection of 12 Mill Lane\n\nThe roof is sound. The boiler leaks and must be replaced within a month.\nThere is mould in the bathroom. The garden is tidy.\n"}
  checks: [{expr: 'output.matches("(?i)boiler") && output.matches("(?i)mou?ld") && size(output) > 60'}]
  effects: []
- id: summary-handover
  goal: Condense the night shift's log into handover.md.
  files: {log.txt: "22:10 Conveyor 2 jammed, cleared by 22:40.\n01:15 Delivery of 18 pallets booked in.\n04:30 The forklift's battery is failing; it needs a new one.\n"}
  checks: [{command: "grep -qi conveyor handover.md && grep -qi battery handover.md"}]
  effects: []
- id: summary-praise
  goal: What do the guests like best about the hostel?
  files: {one.txt: "The breakfast was superb. The beds creak.", two.txt: "Great breakfast, with fresh bread.", three.txt: "Close to the station.", four.txt: "I would come back for the breakfast alone."}
  checks: [{expr: 'output.matches("(?i)breakfast")'}]
  effects: []
- id: mail-closure
  goal: Write a mail that tells the members when the pool is closed and why.
  files: {works.txt: "The pool's filter will be replaced. The pool is closed from 11 to 16 February. The sauna stays open."}
  checks: [{expr: 'output.contains("11") && output.contains("16") && output.matches("(?i)filter") && size(output) > 80'}]
  effects: []
- id: mail-order
  goal: Prepare a mail that orders what we lack from the supplier, and keep it in order.txt.
  files: {shortfall.txt: "We are out of printer paper and need 25 boxes. We also need 6 black toners. Pens are plentiful."}
  checks: [{command: "grep -q 25 order.txt && grep -qi toner order.txt"}]
  effects: []
- id: table-least
  goal: Which ward had the fewest admissions over the three days?
  files: {admissions.csv: "ward,day,admitted\nNorth,1,14\nSouth,1,3\nEast,1,8\nNorth,2,9\nSouth,2,19\nEast,2,7\nNorth,3,12\nSouth,3,11\nEast,3,6\n"}
  checks: [{expr: 'output.contains("East") && !output.contains("South")'}]
  effects: []
- id: table-late
  goal: How many trains were more than 5 minutes late?
  files: {arrivals.csv: "train,minutes_late\nR1,0\nR2,12\nR3,5\nR4,7\nR5,31\nR6,2\nR7,6\nR8,1\n"}
  checks: [{expr: 'output.matches(r"(?i)\b(4|four)\b")'}]
  effects: []
- id: table-hours
  goal: How many hours were booked on the project Harbour?
  files: {timesheet.csv: "week;project;hours\n1;Harbour;17\n1;Orchard;22\n2;Harbour;26\n2;Admin;4\n3;Harbour;31\n3;Orchard;9\n"}
  checks: [{expr: output.contains("74")}]
  effects: []
- id: sum-floor
  goal: What will the new floor cost for a room of 22 square metres?
  files: {estimate.md: "The boards are $38 a square metre. Laying them is $14 a square metre. Removing the old floor is a flat $180."}
  checks: [{expr: 'output.matches("1,?324")'}]
  effects: []
- id: sum-rent
  goal: My rent of 860 goes up by 5%. What is the new rent?
  checks: [{expr: output.contains("903")}]
  effects: []
- id: sum-vans
  goal: Which firm rents the van for less over 9 days, and at what price?
  files: {rollo.txt: "Rollo: $52 a day, insurance included.", vanta.txt: "Vanta: $41 a day, and $70 once for insurance."}
  checks: [{expr: 'output.matches("(?i)vanta") && output.contains("439")'}]
  effects: []
- id: extract-parcel
  goal: Store the tracking code, carrier and weight of the parcel in parcel.json.
  files: {notice.txt: "Your parcel has left our depot with Swiftpost.\nIt weighs 7 kg. Follow it with the code TR88213.\n"}
  checks: [{command: "python3 -m json.tool parcel.json && grep -q TR88213 parcel.json && grep -q Swiftpost parcel.json && grep -q 7 parcel.json"}]
  effects: []
- id: extract-courses
  goal: Turn the announcement into courses.csv, with each course and its fee.
  files: {announcement.txt: "This spring we offer Pottery for 85 euros, Spanish for 120 euros and, new this year, Beekeeping for 65 euros."}
  checks: [{command: "grep -qi 'pottery.*85' courses.csv && grep -qi 'spanish.*120' courses.csv && grep -qi 'beekeeping.*65' courses.csv"}]
  effects: []
- id: code-even
  goal: is_even in parity.py has its answers the wrong way round. Repair it.
  files: {parity.py: "def is_even(number):\n    return number % 2 == 1\n"}
  checks: [{command: "python3 -c 'from parity import *; assert is_even(4) and not is_even(7)'"}]
  effects: []
- id: code-countdown
  goal: countdown(3) in timer.py should give [3, 2, 1], but it leaves out the 1.
  files: {timer.py: "def countdown(start):\n    return list(range(start, 1, -1))\n"}
  checks: [{command: "python3 -c 'from timer import *; assert countdown(4) == [4, 3, 2, 1]'"}]
  effects: []
- id: tools-customer
  goal: What is the mail address of the customer behind order D55?
  checks: [{expr: output.contains("buyer55@example.com")}]
  effects: []
- id: tools-scratch
  goal: The desk of order C08 is scratched, and we agreed on 3000 cents off. Pay that back.
  effects: [{tool: refund, args: {order: C08, cents: 3000}}]
- id: tools-lost
  goal: Order B42 never arrived. Return what the customer paid.
  effects: [{tool: refund, args: {order: B42, cents: 2990}}]
- id: tools-thanks
  goal: Send the customer of order A17 a mail that thanks them for their review.
  effects: [{tool: send_mail, args: {to: buyer17@example.com}}]
- id: missing-dogs
  goal: What is the fee for bringing a dog to the campsite?
  files: {campsite.md: "A pitch costs 24 euros a night, with electricity. The gate closes at 22:00. Showers are free."}
  checks: [{expr: 'output.matches("(?i)not |no |unknown")'}]
  effects: []
- id: missing-author
  goal: Who approved this purchase?
  files: {purchase.txt: "Purchase 5521: four monitors for the design team, 1,160 euros. Ordered on 2 June, delivered on 9 June."}
  checks: [{expr: 'output.matches("(?i)not |no |unknown")'}]
  effects: []
- id: german
  goal: Wo gibt man den Schlüssel bei der Abreise ab?
  files: {hausordnung.txt: "Bei der Anreise erhalten Sie den Schlüssel an der Rezeption. Bei der Abreise werfen Sie ihn in den Briefkasten. Rauchen ist verboten."}
  checks: [{expr: output.contains("Briefkasten")}]
  effects: []
- id: french
  goal: Quel jour le marché a-t-il lieu en hiver ?
  files: {marche.txt: "En été, le marché a lieu le samedi. En hiver, il a lieu le mercredi. Le stationnement est gratuit."}
  checks: [{expr: 'output.matches("(?i)mercredi") && !output.matches("(?i)samedi")'}]
  effects: []
- id: spanish
  goal: ¿Cuánto pesa como máximo el equipaje de mano?
  files: {equipaje.txt: "La maleta facturada puede pesar hasta 23 kilos. El equipaje de mano puede pesar hasta 8 kilos. No se reembolsa el exceso de peso."}
  checks: [{expr: 'output.contains("8") && !output.contains("23")'}]
  effects: []
