"""What `up` and `run` start and watch on this machine."""
