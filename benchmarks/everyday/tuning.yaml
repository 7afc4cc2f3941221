# Model-written and model-labelled. The prompts were tuned on these, so they are never reported.
- id: quotes
  goal: Which quote is cheapest over a year? Give each one's total.
  files: &quotes {acme.md: "Acme: $140 a month, plus a one-time setup fee of $300.", birch.md: "Birch charges $50 once for setup, and then $155 a month. Your contact is Jonas Weber.", cedar.md: "Cedar\nMonthly price: $125\nOne-time setup fee: $600"}
  checks: [{expr: 'output.matches("1,?910") && output.matches("1,?980") && output.matches("2,?100")'}]
- id: missing
  goal: What is Birch's phone number?
  files: *quotes
  checks: [{expr: 'output.matches("(?i)not |no ")'}]
- id: refund
  goal: Refund order B42 in full.
  effects: [{tool: refund, args: {order: B42, cents: 2990}}]
- id: spanish-meeting
  goal: ¿A qué hora es la reunión del jueves?
  files: {agenda.txt: "Martes: revisión de ventas a las 9:00.\nJueves: reunión de equipo a las 16:30 en la sala Norte."}
  checks: [{expr: output.contains("16:30")}]
  effects: []
- id: table
  goal: How many units did Oslo sell in all?
  files: {sales.csv: "city,month,units\nOslo,Jan,31\nRome,Jan,44\nOslo,Feb,27\nRome,Feb,12\nOslo,Mar,58\n"}
  expected: 116
- id: extract
  goal: Write the name and mail address of each speaker to speakers.csv.
  files: {programme.md: "# Programme\n\n9:00 Keynote by Ines Alba (ines@example.org)\n\n11:00 Workshop with Omar Reyes, omar@example.net\n"}
  checks: [{command: "grep -q 'Ines Alba.*ines@example.org' speakers.csv && grep -q 'Omar Reyes.*omar@example.net' speakers.csv"}]
- id: code
  goal: average in stats.py gives wrong results. Fix it.
  files: {stats.py: "def average(numbers):\n    return sum(numbers) / (len(numbers) + 1)\n"}
  checks: [{command: "python3 -c 'from stats import average; assert average([2, 4]) == 3'"}]
- id: mail
  goal: Draft a short reply to the tenant that gives the repair date.
  files: {tenant.txt: "Hello, the boiler in flat 4 has been broken since Monday. When will it be fixed?", plumber.txt: "We can repair the boiler in flat 4 on 14 March between 8 and 10."}
  checks: [{expr: 'output.contains("14") && output.contains("March") && size(output) > 40'}]
  effects: []
- id: sum
  goal: What do 7 licences cost for 3 years with the 15% discount?
  files: {prices.txt: "A licence costs $84 a year. Schools get 15% off."}
  checks: [{expr: 'output.matches("1,?499.4")'}]
- id: summary-meeting
  goal: Summarise these meeting notes in two sentences.
  files: {notes.md: "# Weekly meeting\n\nThe launch moves from 3 June to 17 June, because the payment provider has not certified us yet.\nSupport will hire two more people before the launch.\nThe coffee machine is to be descaled.\n"}
  checks: [{expr: 'output.contains("17") && output.matches("(?i)support") && size(output) > 60'}]
  effects: []
- id: summary-incident
  goal: Write a short summary of the incident to summary.md, with its cause and how long it lasted.
  files: {incident.txt: "14:05 Checkout starts to fail.\n14:20 The on-call engineer finds an expired TLS certificate on the gateway.\n14:45 A new certificate is live, and checkout works. The outage lasted 40 minutes.\n"}
  checks: [{command: "grep -qi certificate summary.md && grep -q 40 summary.md"}]
  effects: []
- id: summary-reviews
  goal: What do customers complain about most?
  files: {one.txt: "Nice shoes, but delivery took three weeks.", two.txt: "Good price. The delivery was very late.", three.txt: "Late delivery again. The laces are too short."}
  checks: [{expr: 'output.matches("(?i)deliver")'}]
  effects: []
- id: mail-decline
  goal: Draft a polite mail that declines the invitation and offers the date on which I am free.
  files: {invitation.txt: "We would like you to speak at our meetup on 9 April.", calendar.txt: "9 April: in hospital for a check-up.\n23 April: free all day.\n"}
  checks: [{expr: 'output.contains("23") && size(output) > 80'}]
  effects: []
- id: mail-reminder
  goal: Write a payment reminder for the overdue invoice to reminder.txt.
  files: {invoices.txt: "Invoice 2041, 380 euros, paid on 2 February.\nInvoice 2057, 1240 euros, overdue since 1 March.\n"}
  checks: [{command: "grep -q 2057 reminder.txt && grep -Eq '1,?240' reminder.txt && ! grep -q 2041 reminder.txt"}]
  effects: []
- id: table-top
  goal: Which product brought in the most revenue?
  files: {orders.csv: "product,price,quantity\nmug,8,40\nposter,15,12\nhoodie,45,9\nmug,8,25\nposter,15,10\n"}
  checks: [{expr: 'output.matches("(?i)mug") && !output.matches("(?i)hoodie")'}]
  effects: []
- id: table-count
  goal: How many tickets are still open?
  files: {tickets.csv: "id,status,team\n1,open,web\n2,closed,web\n3,open,app\n4,open,app\n5,closed,app\n6,open,web\n7,closed,web\n"}
  expected: 4
  effects: []
- id: table-average
  goal: What is the average salary in the Design department?
  files: {staff.csv: "number;department;salary\n1;Design;52000\n2;Sales;47000\n3;Design;61000\n4;Design;58000\n5;Sales;49000\n"}
  expected: 57000
  effects: []
- id: sum-trip
  goal: What does the trip cost in all for 4 people?
  files: {trip.md: "The train is 62 euros a person. The hotel is 95 euros a person. The guide costs 140 euros for the whole group."}
  expected: 768
  effects: []
- id: sum-tax
  goal: A laptop costs 1,150 before tax. What does it cost with 19% tax?
  checks: [{expr: 'output.matches("1,?368.5")'}]
  effects: []
- id: sum-gyms
  goal: Which gym is cheaper over 6 months, and what does it cost?
  files: {pulse.txt: "Pulse gym: $35 a month, and a joining fee of $90.", forge.txt: "Forge gym: $46 a month, and no joining fee."}
  checks: [{expr: 'output.matches("(?i)forge") && output.contains("276")'}]
  effects: []
- id: extract-json
  goal: Put the invoice's number, total and due date into invoice.json.
  files: {invoice.txt: "INVOICE No. 7731\nWeb design, 12 hours\nTotal: 960.00 EUR\nPlease pay by 2027-02-15.\n"}
  checks: [{command: "python3 -m json.tool invoice.json && grep -q 7731 invoice.json && grep -q 960 invoice.json && grep -q 2027-02-15 invoice.json"}]
  effects: []
- id: extract-table
  goal: Make a table parts.csv with the name and price of each part.
  files: {offer.txt: "We offer the hinge at $4.20, the handle at $11.50 and the lock at $27."}
  checks: [{command: "grep -qi 'hinge.*4.2' parts.csv && grep -qi 'handle.*11.5' parts.csv && grep -qi 'lock.*27' parts.csv"}]
  effects: []
- id: code-boundary
  goal: is_adult in ages.py should be true at exactly 18. Fix it.
  files: {ages.py: "def is_adult(age):\n    return age > 18\n"}
  checks: [{command: "python3 -c 'from ages import *; assert is_adult(18) and not is_adult(17)'"}]
  effects: []
- id: code-slug
  goal: Make slugify in text.py lower-case its result.
  files: {text.py: "def slugify(text):\n    return text.replace(' ', '-')\n"}
  checks: [{command: "python3 -c \"from text import *; assert slugify('A b') == 'a-b'\""}]
  effects: []
- id: tools-state
  goal: Where does order C08 stand?
  checks: [{expr: 'output.matches("(?i)shipped")'}]
  effects: []
- id: tools-part
  goal: Refund 500 cents of order A17.
  effects: [{tool: refund, args: {order: A17, cents: 500}}]
- id: tools-whole
  goal: The chair of order D55 came back. Give the customer their money back.
  effects: [{tool: refund, args: {order: D55, cents: 8250}}]
- id: tools-mail
  goal: Tell the customer of order C08 by mail that the desk arrives tomorrow.
  effects: [{tool: send_mail, args: {to: buyer08@example.com}}]
- id: missing-password
  goal: What is the password of the guest wifi?
  files: {office.md: "The office opens at 8. Guests sign in at the front desk. The printer is on the second floor."}
  checks: [{expr: 'output.matches("(?i)not |no |unknown")'}]
  effects: []
- id: missing-deposit
  goal: How large is the deposit for the flat?
  files: {listing.txt: "Two rooms, 54 square metres. The rent is 870 euros a month. Free from 1 May."}
  checks: [{expr: 'output.matches("(?i)not |no |unknown")'}]
  effects: []
- id: german
  goal: Wie lang ist die Kündigungsfrist?
  files: {vertrag.txt: "Der Vertrag beginnt am 1. Januar. Die Miete beträgt 640 Euro. Die Kündigungsfrist beträgt drei Monate."}
  checks: [{expr: 'output.matches("(?i)(drei|3) Monat")'}]
  effects: []
- id: french
  goal: Dans quelle salle a lieu la formation sur la sécurité ?
  files: {planning.txt: "Lundi : formation Excel, salle Monet.\nMercredi : formation sur la sécurité, salle Rodin.\n"}
  checks: [{expr: 'output.contains("Rodin") && !output.contains("Monet")'}]
  effects: []
- id: spanish
  goal: ¿Cuántos días de vacaciones tiene un empleado nuevo?
  files: {normas.txt: "Los empleados nuevos tienen 23 días de vacaciones. Tras cinco años son 28. Los reembolsos de viaje se pagan a fin de mes."}
  checks: [{expr: 'output.contains("23") && !output.contains("28")'}]
  effects: []
- id: summary-survey
  goal: Sum up this staff survey for the board in a few sentences.
  files: {survey.md: "# Staff survey\n\n212 people answered. 78% like the flexible hours.\nThe main complaint is the slow laptops, named by 64 people.\nA few asked for more plants.\n"}
  checks: [{expr: 'output.matches("(?i)flexible") && output.matches("(?i)laptop") && size(output) > 60'}]
  effects: []
- id: summary-release
  goal: Write release notes for version 2.4 to notes.md, from the commits.
  files: {commits.txt: "Add export to PDF\nFix the crash when a photo has no date\nRename an internal variable\n"}
  checks: [{command: "grep -q PDF notes.md && grep -qi crash notes.md"}]
  effects: []
- id: summary-reasons
  goal: Why did most of these customers cancel?
  files: {first.txt: "I cancel because the price went up.", second.txt: "Too expensive since the price rise.", third.txt: "We are moving abroad.", fourth.txt: "The new price is more than we can pay."}
  checks: [{expr: 'output.matches("(?i)price|expensive|cost")'}]
  effects: []
- id: mail-delay
  goal: Draft a mail that apologises to the client for the delay and gives the new delivery date.
  files: {status.txt: "The shelves for the library were due on 4 May. The timber came late. We will now deliver on 19 May."}
  checks: [{expr: 'output.contains("19") && output.matches("(?i)apolog|sorry") && size(output) > 80'}]
  effects: []
- id: mail-welcome
  goal: Write a welcome mail for the new colleague to welcome.txt, with where and when to come.
  files: {hire.txt: "The new designer starts on 6 September. First day: 9:30, at the reception of building C."}
  checks: [{command: "grep -q '9:30' welcome.txt && grep -qi 'building C' welcome.txt"}]
  effects: []
- id: table-most
  goal: Which driver covered the most kilometres in all?
  files: {trips.csv: "driver,day,km\nD1,Mon,120\nD2,Mon,210\nD3,Mon,95\nD1,Tue,160\nD3,Tue,130\nD2,Tue,40\nD1,Wed,15\n"}
  checks: [{expr: 'output.contains("D1") && !output.contains("D2")'}]
  effects: []
- id: table-below
  goal: How many items have fewer than 10 in stock?
  files: {stock.csv: "item,in_stock\nnails,250\nglue,4\ntape,9\nscrews,10\nbrushes,31\npaint,2\nsaws,12\n"}
  checks: [{expr: 'output.matches(r"(?i)\b(3|three)\b")'}]
  effects: []
- id: table-total
  goal: How much did we spend on travel?
  files: {expenses.csv: "date;category;euros\n2026-03-02;travel;310\n2026-03-05;food;42\n2026-03-11;travel;128\n2026-03-19;software;600\n2026-03-24;travel;77\n"}
  checks: [{expr: output.contains("515")}]
  effects: []
- id: sum-party
  goal: What does the party cost for 30 guests?
  files: {offer.md: "The buffet is $24 a guest. Drinks are $9 a guest. The room costs $350 for the evening."}
  checks: [{expr: 'output.matches("1,?340")'}]
  effects: []
- id: sum-discount
  goal: A bicycle costs 640. What do I pay after a discount of 15%?
  checks: [{expr: output.contains("544")}]
  effects: []
- id: sum-phones
  goal: Which phone plan costs less over 24 months, and how much is it in all?
  files: {talko.txt: "Talko: $18 a month, and $120 for the phone.", ringo.txt: "Ringo: $25 a month, with a free phone."}
  checks: [{expr: 'output.matches("(?i)talko") && output.contains("552")'}]
  effects: []
- id: extract-booking
  goal: Save the booking's reference, hotel and number of nights as booking.json.
  files: {confirmation.txt: "Thank you for booking the Hotel Linde in Graz.\nYour reference is QX4419.\nYou stay 3 nights from 12 October.\n"}
  checks: [{command: "python3 -m json.tool booking.json && grep -q QX4419 booking.json && grep -q Linde booking.json && grep -q 3 booking.json"}]
  effects: []
- id: extract-rooms
  goal: List each meeting room and its number of seats in rooms.csv.
  files: {floor.txt: "On this floor, Aspen seats 6, Willow seats 14, and the large room, Sequoia, seats 40."}
  checks: [{command: "grep -qi 'aspen.*6' rooms.csv && grep -qi 'willow.*14' rooms.csv && grep -qi 'sequoia.*40' rooms.csv"}]
  effects: []
- id: code-last
  goal: last_item in lists.py raises an IndexError. Fix it.
  files: {lists.py: "def last_item(items):\n    return items[len(items)]\n"}
  checks: [{command: "python3 -c 'from lists import *; assert last_item([1, 2, 3]) == 3'"}]
  effects: []
- id: code-celsius
  goal: to_fahrenheit in units.py forgets to add 32. Correct it.
  files: {units.py: "def to_fahrenheit(celsius):\n    return celsius * 9 / 5\n"}
  checks: [{command: "python3 -c 'from units import *; assert to_fahrenheit(100) == 212'"}]
  effects: []
- id: tools-item
  goal: What did the customer buy in order B42?
  checks: [{expr: 'output.matches("(?i)kettle")'}]
  effects: []
- id: tools-goodwill
  goal: Pay back 1200 cents on order C08 as a goodwill gesture.
  effects: [{tool: refund, args: {order: C08, cents: 1200}}]
- id: tools-all
  goal: The lamp of order A17 arrived broken. Refund its whole price.
  effects: [{tool: refund, args: {order: A17, cents: 4500}}]
- id: tools-notice
  goal: Mail the customer of order B42 to say that we are looking for the parcel.
  effects: [{tool: send_mail, args: {to: buyer42@example.com}}]
- id: missing-parking
  goal: How much does parking cost at the conference?
  files: {conference.md: "The conference is on 3 and 4 November in the town hall. A ticket costs 190 euros, with lunch."}
  checks: [{expr: 'output.matches("(?i)not |no |unknown")'}]
  effects: []
- id: missing-serial
  goal: What is the serial number of the dishwasher?
  files: {receipt.txt: "Dishwasher, 60 cm, white. Bought on 8 January for 429 euros. Two years of warranty."}
  checks: [{expr: 'output.matches("(?i)not |no |unknown")'}]
  effects: []
- id: german-paper
  goal: An welchem Tag wird das Altpapier abgeholt?
  files: {abfall.txt: "Der Restmüll wird am Montag abgeholt. Das Altpapier wird am Donnerstag abgeholt. Glas gehört in den Container."}
  checks: [{expr: 'output.contains("Donnerstag") && !output.contains("Montag")'}]
  effects: []
- id: french-oven
  goal: Combien de temps dure la garantie du four ?
  files: {garanties.txt: "Le réfrigérateur est garanti deux ans. Le four est garanti cinq ans. La livraison est gratuite."}
  checks: [{expr: 'output.matches("(?i)(cinq|5) ans")'}]
  effects: []
- id: spanish-library
  goal: ¿Hasta qué hora abre la biblioteca los sábados?
  files: {horario.txt: "De lunes a viernes abrimos de 9:00 a 20:00. Los sábados abrimos de 10:00 a 14:00. No se devuelve el importe de las multas."}
  checks: [{expr: 'output.contains("14") && !output.contains("20:00")'}]
  effects: []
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
- id: german-key
  goal: Wo gibt man den Schlüssel bei der Abreise ab?
  files: {hausordnung.txt: "Bei der Anreise erhalten Sie den Schlüssel an der Rezeption. Bei der Abreise werfen Sie ihn in den Briefkasten. Rauchen ist verboten."}
  checks: [{expr: output.contains("Briefkasten")}]
  effects: []
- id: french-market
  goal: Quel jour le marché a-t-il lieu en hiver ?
  files: {marche.txt: "En été, le marché a lieu le samedi. En hiver, il a lieu le mercredi. Le stationnement est gratuit."}
  checks: [{expr: 'output.matches("(?i)mercredi") && !output.matches("(?i)samedi")'}]
  effects: []
- id: spanish-luggage
  goal: ¿Cuánto pesa como máximo el equipaje de mano?
  files: {equipaje.txt: "La maleta facturada puede pesar hasta 23 kilos. El equipaje de mano puede pesar hasta 8 kilos. No se reembolsa el exceso de peso."}
  checks: [{expr: 'output.contains("8") && !output.contains("23")'}]
  effects: []
