"""What every worker process does around a task: claim, journal, heartbeat, finish."""
