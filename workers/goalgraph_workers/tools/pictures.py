"""The pictures of one tool call: blobs for a model that takes images, and text for any other."""

import re

from goalgraph_workers.files.readers import Unreadable, document_pictures, document_text
from goalgraph_workers.files.readers.document import PICTURE, not_read
from goalgraph_workers.files.workspace import Workspace


class Pictures:
    """Its methods block."""

    def __init__(self, workspace: Workspace, room: int = 0) -> None:
        self._workspace, self._room = workspace, room
        """How many the model may be shown."""
        self.blobs: dict[str, str] = {}
        """By the name that the call's result gives each."""

    def show(self, content: bytes) -> str:
        """What stands for the picture in the result."""
        name = f"picture {len(self.blobs) + 1}"
        try:
            if len(self.blobs) >= self._room:
                return document_text("picture.png", content).strip()
            self.blobs[name] = self._workspace.blobs.put(document_pictures("picture.png", content, [1])[1])
        except Unreadable as error:
            return not_read(f"a picture: {error.reason}")
        return f"[{name}, shown below]"

    def show_those_in(self, text: str, path: str) -> str:
        """The first of those that a part of a document's text names. Returns the text, which then says so."""
        numbers = [int(match[2]) for match in PICTURE.finditer(text)] if self._room else []
        drawn = document_pictures(path, self._workspace.read(path), numbers[: self._room]) if numbers else {}
        self.blobs |= {f"picture {number}": self._workspace.blobs.put(each) for number, each in drawn.items()}

        def mark(match: re.Match[str]) -> str:
            if not match[1]:
                return match[0]
            is_shown = int(match[2]) in drawn
            return f"[picture {match[2]}, {'shown below' if is_shown else 'shown if you read from this line on'}]"

        return PICTURE.sub(mark, text) if drawn else text
