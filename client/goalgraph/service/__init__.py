"""Internal: running the whole service on one machine."""
