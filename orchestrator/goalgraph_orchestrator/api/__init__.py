"""The HTTP API: `/v1` for people and their programs, `/worker` for workers."""
