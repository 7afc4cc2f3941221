"""Reading, checking and resolving plans."""
