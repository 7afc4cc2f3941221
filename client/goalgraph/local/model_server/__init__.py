"""The server of the local model, which `up` and `run` supervise. It needs the extra `goalgraph[local]`."""
