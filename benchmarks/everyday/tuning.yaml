# Model-written and model-labelled. The prompts were tuned on these, so they are never reported.
- id: quotes
  goal: Which quote is cheapest over a year? Give each one's total.
  files: ../../examples/quotes
  checks: [{expr: 'output.matches("1,?910") && output.matches("1,?980") && output.matches("2,?100")'}]
- id: missing
  goal: What is Birch's phone number?
  files: ../../examples/quotes
  checks: [{expr: 'output.matches("(?i)not |no ")'}]
- id: refund
  goal: Refund order B42 in full.
  effects: [{tool: refund, args: {order: B42, cents: 2990}}]
- id: spanish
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
