"""The roles that exist without any configuration. A `[roles.NAME]` table overrides single fields."""

from typing import Any

COMMAND_TOOLS = ("run_command", "run_python")

_READING = ["list_files", "read_file"]

BUILTIN_ROLES: dict[str, dict[str, Any]] = {
    "planner": {"description": "Plans a part of the goal once the outputs that it needs exist"},
    "researcher": {
        "description": "Answers from the facts in documents",
        "instructions": "Take facts from the sources, never from memory, and quote the passage for each.",
        "tools": [*_READING, "search_files", "http_get", "web_search"],
    },
    "analyst": {
        "description": "Calculates, compares costs, and queries tables",
        "instructions": "Do all arithmetic with a tool. Write a formula for each thing asked, with all its parts.",
        "tools": [*_READING, "calculate", "compare", "query_tables", "run_python", "write_table"],
    },
    "coder": {
        "description": "Changes code and runs its tests",
        "instructions": "Read before you edit, change as little as the job needs, and run the tests.",
        "tools": [*_READING, "search_files", "run_command", "write_file", "edit_file"],
        "max_steps": 40,
    },
    "writer": {
        "description": "Writes summaries, mails, documents and data files",
        "instructions": "Use only the results and files you are given. Keep their sources, doubts and disagreements.",
        "tools": [*_READING, "write_file", "edit_file", "write_table"],
    },
    "reviewer": {
        "description": "Judges work against a rubric",
        "instructions": "Judge by the evidence, not by what the work says about itself.",
        "tools": [*_READING, "search_files"],
    },
}
