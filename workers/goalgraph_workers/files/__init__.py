"""A task's files: its private view of them, reading them as text and as tables, and searching them."""
