"""Every change of a goal's state. Nothing here does I/O, reads a clock or draws a random number.

A transition changes a `Graph` and notes what to store and send in its outbox. It refuses by raising before
it changes anything. `flow.settle` runs after each one and draws the consequences.
"""
