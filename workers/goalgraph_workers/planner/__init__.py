"""The planner service: it turns a goal, or a failure report, into a proposed plan."""
