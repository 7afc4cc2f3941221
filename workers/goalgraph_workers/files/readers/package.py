"""The ZIP of XML parts that an Office, OpenDocument or EPUB file is, opened so that parts can be changed."""

import io
import posixpath
import re
import zipfile
from typing import Any

from lxml import etree

from goalgraph_workers.files.readers.document import ENCRYPTED, ZIP_MAGIC, Unreadable, not_read, open_archive

Element = Any

_PASSED_OVER = {
    "charts": r"xl/charts/chart\d*\.xml|.*/charts/chartEx\d*\.xml",
    "charts or embedded objects": r"Object \d+/content\.xml|xl/embeddings/.+",
    "pictures": r"xl/media/.+",
}


class Package:
    def __init__(self, path: str, content: bytes) -> None:
        archive = open_archive(path, content)
        self.parts = {name: archive.read(name) for name in archive.namelist()}
        if b"encryption-data" in self.parts.get("META-INF/manifest.xml", b""):
            raise Unreadable(path, ENCRYPTED)
        self._trees: dict[str, Element] = {}

    def tree(self, name: str) -> Element:
        """Parse a part. Changes to its tree are saved with the package."""
        if name not in self._trees:
            parser = etree.XMLParser(resolve_entities=False, huge_tree=True)
            self._trees[name] = etree.fromstring(self.parts[name], parser)
        return self._trees[name]

    def related(self, name: str, *kinds: str) -> dict[str, str]:
        """Return the parts that a part refers to, by the reference's id. The package itself has the name ""."""
        folder, file = posixpath.split(name)
        listing = posixpath.join(folder, "_rels", f"{file}.rels")
        if listing not in self.parts:
            return {}
        targets = {
            each.get("Id"): posixpath.normpath(posixpath.join(folder, each.get("Target"))).lstrip("/")
            for each in self.tree(listing).iter("{*}Relationship")
            if each.get("Type").rpartition("/")[2] in kinds
        }
        return {key: target for key, target in targets.items() if target in self.parts}

    def find(self, name: str, tag: str, *kinds: str) -> list[Element]:
        """Return the elements with this tag in the parts that a part refers to."""
        return [each for part in self.related(name, *kinds).values() for each in self.tree(part).iter(f"{{*}}{tag}")]

    @property
    def main(self) -> str:
        return next(iter(self.related("", "officeDocument").values()))

    def save(self) -> bytes:
        saved = io.BytesIO()
        changed = {name: etree.tostring(tree) for name, tree in self._trees.items()}
        with zipfile.ZipFile(saved, "w") as archive:
            for name, content in (self.parts | changed).items():
                archive.writestr(name, content)
        return saved.getvalue()


def passed_over(content: bytes) -> list[str]:
    """Return a note for each kind of part that no reader takes."""
    names = zipfile.ZipFile(io.BytesIO(content)).namelist() if content.startswith(ZIP_MAGIC) else []
    kinds = [kind for kind, pattern in _PASSED_OVER.items() if any(re.fullmatch(pattern, name) for name in names)]
    return [not_read(f"its {kind}; save it as PDF for those") for kind in kinds]


def value(element: Element, name: str = "val", default: str = "") -> str:
    """Return an attribute in any namespace, since Strict Open XML has its own."""
    if element is None:
        return default
    return next((each for key, each in element.items() if key.rpartition("}")[2] == name), default)


def words(element: Element) -> str:
    paragraphs = element.findall(".//{*}p") or element.findall("{*}text") or [element]
    return " ".join("".join(each.itertext()) for each in paragraphs)
