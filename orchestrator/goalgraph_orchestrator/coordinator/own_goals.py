"""Which goals a coordinator carries on."""

from goalgraph_orchestrator.store import queries
from goalgraph_orchestrator.store.database import Connection


class OwnGoals:
    """A service carries on every goal of its database, unless it is private.

    A private service starts and stops with one command, such as `run`, and would cut off whatever else it had begun.
    So it carries on only the goals that are submitted to it, among which may be old ones that are sent again.
    """

    def __init__(self, *, is_private: bool = False) -> None:
        self.is_private = is_private
        self._submitted: set[str] = set()

    def note_submitted(self, goal_id: str) -> None:
        if self.is_private:
            self._submitted.add(goal_id)

    def left_alone(self, connection: Connection) -> frozenset[str]:
        """The open goals that this service must not carry on."""
        if not self.is_private:
            return frozenset()
        return frozenset(queries.open_goal_ids(connection)) - self._submitted
