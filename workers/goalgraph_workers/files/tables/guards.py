"""A query that would give a wrong answer in silence fails with the reason instead."""

import re
from collections import Counter, defaultdict
from typing import Any

from goalgraph_shared.toolkit import ToolError
from goalgraph_workers.files.tables.catalog import Table
from goalgraph_workers.files.tables.database import aggregates

# What an expression does with the columns in it, by its function or its type. Any other passes its own use on.
_USES = {
    "as text": r".*(strptime|replace|split|substr|regexp|~~|IS_NULL|IS_NOT_NULL).*|count|left|right|VARCHAR",
    "ordered": r"(arg_?)?(min|max)(_by)?|median|quantile.*|greatest|least|COMPARE_(LESS|GREATER|.*BETWEEN).*|orders",
    "shown": "select_list|group_expressions",
    "tried": "TRY_CAST",
    "computed": "CAST|COMPARE_.*|where_clause|from_table",
}


class Usage:
    """What a query does with each column, from DuckDB's own tree of it."""

    def __init__(self, sql: str, tree: dict[str, Any]) -> None:
        self.sums_up: bool = tree["error"]
        """The result may rest on rows that it does not show."""
        self._uses: dict[str, set[str]] = defaultdict(set)
        self._aliases: dict[str, str] = {}
        self._visit(tree, "computed")
        if tree["error"]:  # DuckDB gives no tree for a PIVOT.
            for name in re.findall(r'"([^"]*)"|(\w+)', sql.lower()):
                self._uses["".join(name)].add("computed")

    def of(self, name: str, position: int) -> set[str]:
        names = [name.lower(), f"#{position}", *(each for each, own in self._aliases.items() if own == name.lower())]
        return {use for each in names for use in self._uses[each]} | (self._uses["*"] & {"shown"})

    def _visit(self, node: Any, use: str) -> None:
        if isinstance(node, list):
            for each in node:
                self._visit(each, use)
        if not isinstance(node, dict):
            return
        kind = _kind(node)
        if kind in aggregates() or node.get("class") == "WINDOW" or _picks_top_rows(node):
            self.sums_up = True
        if kind in ("COLUMN_REF", "POSITIONAL_REFERENCE", "STAR"):
            name = f"#{node['index']}" if "index" in node else node.get("column_names", "*")[-1].lower()
            self._uses[name].add(use)
            self._aliases[node.get("alias", "").lower()] = name
        elif kind == "SELECT_NODE":
            _resolve_orders(node)
        elif use == "shown" and "class" in node:
            use = "computed"
        for key, child in node.items():
            self._visit(child, _use(key) or _use(kind) or use)


def _picks_top_rows(node: dict[str, Any]) -> bool:
    return {"ORDER_MODIFIER", "LIMIT_MODIFIER"} <= {each["type"] for each in node.get("modifiers", ())}


def _kind(node: dict[str, Any]) -> str:
    if node.get("class") != "CAST":
        return str(node.get("function_name") or node.get("type"))
    if node["type_expr"].get("type_name") == "VARCHAR":
        return "VARCHAR"
    return "TRY_CAST" if node["try_cast"] else "CAST"


def _use(kind: str) -> str | None:
    return next((use for use, kinds in _USES.items() if re.fullmatch(kinds, kind)), None)


def _resolve_orders(select: dict[str, Any]) -> None:
    """Put in place of `ORDER BY 1`, an alias or `ALL` what it stands for."""
    items = select["select_list"]
    known = {str(position): item for position, item in enumerate(items, 1)}
    known |= {item["alias"].lower(): item for item in items if "alias" in item}
    for order in (each for modifier in select.get("modifiers", ()) for each in modifier.get("orders", ())):
        key = order["expression"]
        name = key.get("literal", {}).get("text") or ".".join(key.get("column_names", ()))
        order["expression"] = items if key["class"] == "STAR" else known.get(name.lower(), key)


def refuse_counted_totals(rows: list[list[Any]], without_totals: list[list[Any]], tables: list[Table]) -> None:
    """If the query finds nothing once the totals are left out, it asks for a total, which is allowed."""
    if all(value is None for row in without_totals for value in row):
        return
    if Counter(map(repr, rows)) != Counter(map(repr, without_totals)):
        causes = (
            f"in {each.origin}, {each.sheet.notes['total']}, and changes this result; {each.remedy}" for each in tables
        )
        raise ToolError("\n".join(causes))


def refuse_doubtful_columns(usage: Usage, table: Table) -> None:
    for position, column in enumerate(table.sheet.columns, 1):
        uses = usage.of(column.name, position) - {"shown"}
        subject = f"the column {column.name} of {table.origin}"
        if column.doubt == "unsaved" and uses - {"tried"}:
            raise ToolError(f"in {subject}, {column.note}")
        if column.doubt == "ambiguous" and uses - {"as text"}:
            raise ToolError(f"{subject} is {column.note}")
        if column.doubt == "mixed" and "ordered" in uses:
            remedy = table.remedy if column.figures else "convert it, or keep that with ::VARCHAR"
            raise ToolError(f"{subject} is {column.note}, so it would sort by its letters; {remedy}")
