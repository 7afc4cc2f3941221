"""Each thing that a client can do, written once for `Client` and `AsyncClient`.

An operation is a generator. It yields the steps of `calls.py`, such as a `Call`, and is sent what came of each.
"""
