"""The loop in which a model works on one task."""
