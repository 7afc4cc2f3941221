"""What a tool is given besides its arguments."""

from typing import TYPE_CHECKING, Any

from goalgraph_shared.text import decode_text

if TYPE_CHECKING:
    from goalgraph_shared.runtime.attempt import Attempt
    from goalgraph_workers.secrets import Secrets
    from goalgraph_workers.workspace import Workspace


class ToolContext:
    """Name a parameter `ctx`, or give it this type, to receive it. Its file methods block."""

    def __init__(
        self, attempt: "Attempt", workspace: "Workspace", idempotency_key: str, secrets: "Secrets", tool: str
    ) -> None:
        self._secrets, self._tool, self._is_over = secrets, tool, False
        self._attempt, self._workspace = attempt, workspace
        self.idempotency_key = idempotency_key
        """The same for this call in every attempt."""

    @property
    def context(self) -> dict[str, Any]:
        """The submission's `context`. No model sees it or can change it."""
        return self._attempt.assignment.context

    @property
    def goal_id(self) -> str:
        return self._attempt.assignment.goal_id

    @property
    def task_id(self) -> str:
        return self._attempt.assignment.task_id

    @property
    def cancelled(self) -> bool:
        """Whether no one waits for this call any more. A long sync tool can look here and stop early."""
        return self._is_over or not self._attempt.is_live

    def secret(self, name: str) -> str:
        """The value of a variable that `[secrets]` names for this tool."""
        return self._secrets.get(self._tool, name)

    def list_files(self, pattern: str = "**") -> list[str]:
        return list(self._workspace.listing(pattern))

    def read_bytes(self, path: str) -> bytes:
        return self._workspace.read(path)

    def read_text(self, path: str) -> str:
        return decode_text(self.read_bytes(path))

    def write_bytes(self, path: str, content: bytes) -> str:
        self._secrets.refuse_in(path, content)
        return self._workspace.write(path, content)

    def write_text(self, path: str, text: str) -> str:
        return self.write_bytes(path, text.encode())
