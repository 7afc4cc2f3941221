"""Simulated time. An actor is a generator that yields the seconds it sleeps, or a function that will wake it."""

import heapq
from functools import partial
from itertools import count

START = 1_000_000.0


class Clock:
    def __init__(self):
        self.now = START
        self._due, self._order = [], count()

    def after(self, seconds, action):
        heapq.heappush(self._due, (self.now + seconds, next(self._order), action))

    def start(self, actor):
        self.after(0, partial(self._resume, actor))

    def run_until(self, moment):
        while self._due and self._due[0][0] <= moment:
            self.now, _, action = heapq.heappop(self._due)
            action()
        self.now = moment

    def _resume(self, actor, value=None):
        try:
            wanted = actor.send(value)
        except StopIteration:
            return
        if callable(wanted):
            wanted(partial(self._resume, actor))
        else:
            self.after(wanted, partial(self._resume, actor))
