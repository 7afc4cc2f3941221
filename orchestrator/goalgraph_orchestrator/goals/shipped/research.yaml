description: Answer a question from the files and allowed hosts, with a quoted source for each claim.
inputs:
  question: {type: string}
tasks:
  - id: angles
    role: researcher
    reasoning: single
    objective: >-
      Split this question into the fewest look-ups that can be made independently of each other.
      Keep look-ups together where one depends on another. The question: ${inputs.question}
    output_schema: {type: array, items: {type: string}, minItems: 1, maxItems: 6}
  - id: findings
    role: researcher
    for_each: ${angles}
    objective: "Find out, quoting the passage for each fact, or say that the sources are silent: ${item}"
    checks: [{quotes: true}]
  - id: answer
    role: writer
    reasoning: single
    needs: [findings]
    objective: "Answer from the findings alone, and keep their quotes as your sources: ${inputs.question}"
    checks: [{quotes: true}]
result: ${answer}
