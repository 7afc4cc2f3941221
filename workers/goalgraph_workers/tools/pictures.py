"""The pictures of one tool call: blobs for a model that takes images, and text for any other."""

import re

from goalgraph_workers.files.readers import Unreadable, document_pictures, document_text
from goalgraph_workers.files.readers.document import PICTURE, not_read
from goalgraph_workers.files.workspace import Workspace


class Pictures:
    """The methods of this class block, so async code calls them in a thread."""

    def __init__(self, workspace: Workspace, limit: int = 0) -> None:
        self._workspace = workspace
        self._limit = limit
        """The number of pictures that the model may be shown."""
        self.blobs: dict[str, str] = {}
        """Each picture's blob, by the name that the call's result gives the picture."""

    def show(self, content: bytes) -> str:
        """Return the text that stands for the picture in the result. Past the limit, that is the text in it."""
        try:
            if len(self.blobs) >= self._limit:
                return document_text("picture.png", content).strip()
            image = document_pictures("picture.png", content, [1])[1]
        except Unreadable as error:
            return not_read(f"a picture: {error.reason}")
        name = f"picture {len(self.blobs) + 1}"
        self.blobs[name] = self._workspace.blobs.put(image)
        return f"[{name}, shown below]"

    def show_those_in(self, text: str, path: str) -> str:
        """Show the first pictures that a part of a document's text names, and mark them as shown in that text."""
        if not self._limit:
            return text
        numbers = [int(match[2]) for match in PICTURE.finditer(text)]
        if not numbers:
            return text
        images = document_pictures(path, self._workspace.read(path), numbers[: self._limit])
        if not images:
            return text
        for number, image in images.items():
            self.blobs[f"picture {number}"] = self._workspace.blobs.put(image)

        def mark(match: re.Match[str]) -> str:
            is_unread, number = match.group(1, 2)
            if not is_unread:
                return match[0]
            if int(number) in images:
                return f"[picture {number}, shown below]"
            return f"[picture {number}, shown if you read from this line on]"

        return PICTURE.sub(mark, text)
