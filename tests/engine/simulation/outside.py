"""The world that tools act on. It counts effects by tool and arguments, and knows nothing of tasks or rounds.

An order carries a reference, as a bank transfer does, by which it can be looked up. Only an idempotent tool's service
recognises a reference that it has seen before. Every other order takes effect anew.
"""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from tests.engine.simulation.plans import EFFECTS, LEASE_SECONDS


class Call(NamedTuple):
    customer: str
    tool: str
    value: str


@dataclass(eq=False)
class Order:
    call: Call
    reference: str
    placed_at: float
    due_at: float
    deadline: float
    """The one thing that the guarantee assumes: a call that no one has vouched for within a lease has no effect."""
    is_refused: bool = False
    undoes: "Order | None" = None
    state: str = "under way"
    receipt: str | None = None

    def __str__(self):
        verb = "call" if self.undoes is None else f"undo {self.undoes.receipt} of"
        outcome = f"{self.state} after {self.due_at - self.placed_at:.1f} s, {self.receipt}"
        return f"{verb} {self.call.tool}({self.call.value}) as {self.reference[:32]}: {outcome}"

    def vouch_for(self, now, until):
        """The coordinator has heard that the call may run until then. Word that comes too late revives nothing."""
        if now <= self.deadline:
            self.deadline = max(self.deadline, until)


class Outside:
    def __init__(self, clock, on_effect):
        self.orders = []
        self._clock = clock
        self._on_effect = on_effect

    @property
    def is_busy(self):
        return any(order.state == "under way" for order in self.orders)

    def place(self, call, reference, *, seconds, permitted_at, is_refused=False, undoes=None):
        now = self._clock.now
        order = Order(call, reference, now, now + seconds, permitted_at + LEASE_SECONDS, is_refused, undoes)
        self.orders.append(order)
        self._clock.after(seconds, partial(self._act, order))
        return order

    def standing(self, call):
        return [order for order in self.orders if order.call == call and order.state == "stands"]

    def look_up(self, reference):
        """Gives the effect that stands under this reference right now. One that is still to come does not show."""
        return next((order for order in self.orders if order.reference == reference and order.state == "stands"), None)

    def by_receipt(self, receipt):
        return self.orders[int(receipt.removeprefix("receipt "))]

    def is_busy_with(self, reference):
        """A call with this reference, or its undo, may still take effect."""
        under_way = (order for order in self.orders if order.state == "under way")
        return any((order.undoes or order).reference == reference for order in under_way)

    def _act(self, order):
        if order.is_refused:
            order.state = "refused"
        elif self._clock.now > order.deadline:
            order.state = "dropped"
        elif order.undoes is not None:
            order.state = "served"
            order.undoes.state = "undone"
        elif EFFECTS[order.call.tool] == "read":
            order.state = "served"
        elif EFFECTS[order.call.tool] == "idempotent" and (earlier := self.look_up(order.reference)):
            order.state = "served"
            order.receipt = earlier.receipt
        else:
            order.state = "stands"
            order.receipt = f"receipt {self.orders.index(order)}"
            self._on_effect(order)
