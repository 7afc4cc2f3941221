"""What decides that a task is done."""
