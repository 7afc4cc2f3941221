"""Each thing that a client can do, written once for `Client` and `AsyncClient`.

An operation is a generator. It yields a `Call`, a `Pause` or a `Blocking`, and is sent what came of it.
"""
