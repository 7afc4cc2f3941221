# Model-written and model-labelled, before any of them was run. People and firms are made up.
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
- id: german
  goal: An welchem Tag wird das Altpapier abgeholt?
  files: {abfall.txt: "Der Restmüll wird am Montag abgeholt. Das Altpapier wird am Donnerstag abgeholt. Glas gehört in den Container."}
  checks: [{expr: 'output.contains("Donnerstag") && !output.contains("Montag")'}]
  effects: []
- id: french
  goal: Combien de temps dure la garantie du four ?
  files: {garanties.txt: "Le réfrigérateur est garanti deux ans. Le four est garanti cinq ans. La livraison est gratuite."}
  checks: [{expr: 'output.matches("(?i)(cinq|5) ans")'}]
  effects: []
- id: spanish
  goal: ¿Hasta qué hora abre la biblioteca los sábados?
  files: {horario.txt: "De lunes a viernes abrimos de 9:00 a 20:00. Los sábados abrimos de 10:00 a 14:00. No se devuelve el importe de las multas."}
  checks: [{expr: 'output.contains("14") && !output.contains("20:00")'}]
  effects: []
