description: Tell what became of a return.
tasks:
  - {id: case, role: desk, tool: read_file, args: {path: case.txt}}
result: ${case}
