"""The sizes past which input is refused."""

from pydantic import PositiveInt

from goalgraph_shared.contracts.base import Written


class Limits(Written):
    tasks: PositiveInt = 50_000
    goal_bytes: PositiveInt = 100_000
    plan_bytes: PositiveInt = 32_000_000
    nesting: PositiveInt = 64
    output_bytes: PositiveInt = 100_000_000
    files: PositiveInt = 100_000
    files_bytes: PositiveInt = 2_000_000_000

    def excess(self, name: str, size: int) -> str | None:
        limit = getattr(self, name)
        if size <= limit:
            return None
        return f"{size:,} is over the limit of {limit:,}; send less, or raise the setting limits.{name}"
