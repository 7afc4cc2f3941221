description: Draft several candidates, have a judge pick one, and develop the best further.
inputs:
  brief: {type: string}
  criteria: {type: string, default: "correct, complete and clear"}
  approaches:
    type: array
    items: {type: string}
    minItems: 2
    default: [the simplest that works, the most thorough, an unconventional one]
tasks:
  # All but one candidate is thrown away, so no task here has a tool that changes anything.
  - id: candidates
    role: writer
    for_each: ${inputs.approaches}
    tools: &reading [list_files, read_file]
    objective: "Draft a candidate, taking this approach: ${item}. The brief: ${inputs.brief}"
  - id: judge
    role: reviewer
    needs: [candidates]
    tools: *reading
    objective: >-
      Judge the candidates for this brief: ${inputs.brief}
      They should be: ${inputs.criteria}. Give the place of the best in `best`, counting from 0, and how to improve it.
    output_schema:
      type: object
      properties: {improvements: {type: string}, best: {type: integer, minimum: 0}}
      required: [improvements, best]
    checks: [{expr: output.best < size(candidates)}]
  - id: final
    role: writer
    needs: [candidates, judge]
    tools: *reading
    objective: >-
      Develop candidate ${judge.best}, counting from 0, with the judge's improvements. Give the finished work alone.
      The brief: ${inputs.brief}
result: ${final}
