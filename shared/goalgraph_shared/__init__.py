"""Internal: what the coordinator, the planner and the workers have in common."""
