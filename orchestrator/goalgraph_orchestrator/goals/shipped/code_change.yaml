description: Change code. An architect designs the change, an editor makes it, and the tests decide.
inputs:
  change: {type: string}
  tests: {type: string, default: python -m pytest -q, description: The command that runs the tests}
tasks:
  - id: design
    role: coder
    tools: [list_files, read_file, search_files]
    objective: >-
      Design this change without making it. Name each file and function to change, and say exactly how.
      The change: ${inputs.change}
  - id: edit
    role: coder
    needs: [design]
    objective: Make the edits that the design describes. `${inputs.tests}` must pass afterwards.
    writes: &code ["**", "!tests/**", "!test/**", "!test_*.py", "!*_test.*", "!conftest.py"]
  - id: test
    role: coder
    needs: [edit]
    tool: run_command
    args: {command: "${inputs.tests}"}
  - id: mend
    role: coder
    needs: [design, test]
    when: test.exit_code != 0
    objective: Mend the code so that `${inputs.tests}` passes. It failed after the designed edits were made.
    writes: *code
  - id: retest
    role: coder
    needs: [mend]
    tool: run_command
    args: {command: "${inputs.tests}"}
    checks: [{expr: output.exit_code == 0}]
result: ${edit}
