"""The only owner of state: pure transitions, and the shell that loads, applies, stores and publishes."""
