"""One module a system. Each has `running(servers, slots)`, which yields a function that runs graphs to their end."""
