"""Which tables a task has, what they are called, and what a model is told about them."""

import posixpath
import re
import unicodedata
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from goalgraph_shared.contracts.files import Entry
from goalgraph_shared.jsondata import encode
from goalgraph_shared.text import shorten
from goalgraph_workers.files.readers.document import Unreadable, suffix_of
from goalgraph_workers.files.tables.engine import identifier
from goalgraph_workers.files.tables.sheets import Sheet, load_sheets
from goalgraph_workers.files.workspace import Workspace

_SUFFIXES = ("csv", "tsv", "xlsx", "xlsm", "json", "jsonl", "ndjson", "parquet", "xls", "xlsb", "ods")
_PATTERN = "\n".join(f"*.{case(suffix)}" for case in (str.lower, str.upper) for suffix in (*_SUFFIXES, "txt"))
# Plans rely on names, so these files never take one from a file of another kind.
_LAST_NAMED = (".xls", ".xlsb", ".ods", ".txt")
_MAX_JSON_DOCUMENT_BYTES = 2_000
_MAX_NAMED = 30


@dataclass(frozen=True)
class Table:
    names: list[str]
    """The first is the one to show."""
    path: str
    number: int
    sheet: Sheet

    def describe(self) -> str:
        sheet = self.sheet
        source = f"{self.path}, {sheet.label}" if sheet.label else self.path
        lines = [f"Table {identifier(self.names[0])} ({source}; {sheet.rows:,} rows)"]
        for column, samples in zip(sheet.columns, sheet.samples, strict=True):
            examples = f", such as {encode(samples).decode()[1:-1]}" if samples else ""
            note = f" ({column.note})" if column.note else ""
            lines.append(f"  {identifier(column.name)} {column.type}{examples}{note}")
        notes = [*sheet.notes.values(), *([self.remedy] if sheet.totals or sheet.typed else [])]
        return "\n".join([*lines, *(f"  Note: {note}" for note in notes)])

    @property
    def remedy(self) -> str:
        changes = ["leaves out the totals"] * bool(self.sheet.totals)
        changes += [f"has NULL for the stray words in {', '.join(self.sheet.typed)}"] * bool(self.sheet.typed)
        return f"the table {self.names[0]}_clean {' and '.join(changes)}; {self.names[0]}_raw has all as it stands"


class Catalog:
    """Knows the names without fetching any file."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self.names = _names(workspace.listing(_PATTERN))
        """By path. Besides its plain name, a table answers to its file's name and path in quotation marks."""
        self.certain = {path: names for path, names in self.names.items() if suffix_of(path) != ".txt"}
        """Most text files are no tables, and only reading one shows it."""

    def named_in(self, text: str) -> list[str]:
        text = _folded(text)
        return [
            path
            for path, names in self.names.items()
            if any(name in text and re.search(rf"(?<!\w){re.escape(name)}(?![^\W_])", text) for name in names)
        ]

    def tables(self, path: str, folder: Path | None = None) -> list[Table]:
        """A file's own name means its first sheet that is more than a cover. Raises `Unreadable`."""
        entry, names = self._workspace.entry(path), self.names[path]
        assert entry is not None
        sheets = load_sheets(self._workspace, path, entry, folder)
        main = next((number for number, each in enumerate(sheets) if _is_main(each)), 0)
        tables = []
        for number, sheet in enumerate(sheets):
            own = [f"{names[0]}_{_words(sheet.label) or number + 1}"] if sheet.label else []
            tables.append(
                Table([*names, *own] if number == main else own or [f"{names[0]}_table_1"], path, number, sheet)
            )
        return tables


def _is_main(sheet: Sheet) -> bool:
    return sheet.rows > 0 and len(sheet.columns) > 1 and "hidden" not in sheet.notes


def is_table(path: str, entry: Entry) -> bool:
    """Whether it is better sampled than read. A small JSON file is more often a document."""
    suffix = posixpath.splitext(path)[1][1:].lower()
    return suffix in _SUFFIXES and (suffix != "json" or entry.size > _MAX_JSON_DOCUMENT_BYTES)


def describe_tables(workspace: Workspace, about: str = "", max_tables: int = 8, max_chars: int = 6_000) -> str:
    """The tables in scope with their columns, types and sample values; empty if there are none.

    At most `max_tables` files are fetched. Of more than that, only those that the text `about` names, if it names any.
    """
    catalog = Catalog(workspace)
    named = catalog.named_in(about)
    texts = [path for path in named if path not in catalog.certain and posixpath.basename(path) in about][:max_tables]
    named = [path for path in named if path in catalog.certain or (path in texts and _opens(catalog, path))]
    paths = list(dict.fromkeys([*named, *catalog.certain]))
    if named and len(paths) > max_tables:
        max_tables = min(max_tables, len(named))
    blocks: list[str] = []
    while paths and len(blocks) < max_tables and (room := max_chars - sum(map(len, blocks))) > max_chars / 10:
        try:
            blocks.append(shorten("\n".join(table.describe() for table in catalog.tables(paths.pop(0))), room))
        except Unreadable as error:
            blocks.append(str(error))
    if paths:
        names = ", ".join(catalog.names[path][0] for path in paths[:_MAX_NAMED])
        more = f" and {len(paths) - _MAX_NAMED:,} more" if len(paths) > _MAX_NAMED else ""
        blocks.append(f"Other tables (DESCRIBE one for its columns): {names}{more}")
    return "\n".join(blocks)


def _opens(catalog: Catalog, path: str) -> bool:
    try:
        return bool(catalog.tables(path))
    except Unreadable:
        return False


def _names(paths: Collection[str]) -> dict[str, list[str]]:
    taken: set[str] = set()
    names = _distinct_names([path for path in paths if suffix_of(path) not in _LAST_NAMED], taken)
    names |= _distinct_names([path for path in paths if suffix_of(path) in _LAST_NAMED[:-1]], taken)
    return names | _distinct_names([path for path in paths if path not in names], taken)


def _distinct_names(paths: list[str], taken: set[str]) -> dict[str, list[str]]:
    """Where two files would share a name, the folder and then the suffix tell them apart."""
    choices = {}
    for path in paths:
        whole = posixpath.splitext(path)[0]
        stem, file = posixpath.basename(whole), posixpath.basename(path)
        choices[path] = [_plain(stem), _plain(whole), _plain(path), *map(_folded, (stem, file, path))]
    names: dict[str, list[str]] = {path: [] for path in choices}
    for rank in range(6):
        counts = Counter(each[rank] for each in choices.values())
        for path, each in choices.items():
            if counts[name := each[rank]] == 1 and name not in taken:
                taken.add(name)
                names[path].append(name)
    for number, path in enumerate(path for path, each in names.items() if not each):
        names[path].append(f"{choices[path][2]}_{number + 1}")
    return names


def _plain(text: str) -> str:
    name = _words(text)
    return name if name.isidentifier() else f"t_{name}"


def _words(text: str) -> str:
    return re.sub(r"\W+", "_", _folded(text)).strip("_")


def _folded(text: str) -> str:
    return unicodedata.normalize("NFC", text).lower()
