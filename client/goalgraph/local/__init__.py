"""What `up`, `run` and `goalgraph.testing` start and watch on this machine."""

from goalgraph.installation import has_server, needs_server

if not has_server():
    raise ImportError(needs_server("running a service on this machine, as goalgraph.testing does,"))
