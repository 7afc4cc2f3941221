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
