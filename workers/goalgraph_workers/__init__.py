"""Internal: role workers, with their tools, files and checks."""
