"""Internal: the API, the coordinator, the planner and the store."""
