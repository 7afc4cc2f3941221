# Three researchers work at once, each on one source. A quote that is not in its source fails the task.
tasks:
  - id: site
    role: researcher
    objective: Find out whether the roof suits solar panels, and what the site pays for electricity.
    reads: [site-survey.md]
    checks: [{quotes: true}]
  - id: offer
    role: researcher
    objective: Find the price of the solar system, its yearly output, and what the price leaves out.
    reads: [installer-quote.html]
    checks: [{quotes: true}]
  - id: lease
    role: researcher
    objective: Find what the lease says about its length and about fixtures on the roof.
    reads: [lease-summary.txt]
    checks: [{quotes: true}]
  - id: brief
    role: writer
    needs: [site, offer, lease]
    objective: >-
      Write brief.md, one page on whether to put solar panels on the warehouse. Name the source of each fact,
      and answer with the recommendation in one sentence.
    reads: [brief.md]
    writes: [brief.md]
    checks: [{file: brief.md}]
result: ${brief}
