"""One line of `doctor`'s report."""

from dataclasses import dataclass
from typing import Literal

Status = Literal["ok", "skipped", "warning", "failed"]


@dataclass(frozen=True)
class Finding:
    status: Status
    detail: str
    remedy: str | None = None


def first_line(error: BaseException) -> str:
    return str(error).strip().partition("\n")[0][:300] or type(error).__name__
