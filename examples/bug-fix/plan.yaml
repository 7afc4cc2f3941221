description: Find out why the tests fail, and mend the code.
tasks:
  - id: before
    role: coder
    tool: run_command
    args: {command: python -m unittest discover -s tests}
  - id: fix
    role: coder
    when: before.exit_code != 0
    objective: Mend the code under src/ so that the tests pass. Say in one sentence what was wrong.
    writes: [src/**]
    checks:
      - command: python -m unittest discover -s tests
result: ${fix}
