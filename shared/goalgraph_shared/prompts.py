"""Prompts from their own files, and text that reaches a model marked as data."""

import json
import re
from functools import cache
from importlib.resources import files
from typing import Any

from goalgraph_shared.jsondata import as_text

_DATA_TAG = re.compile(r"<(?=\s*/?\s*data\b)", re.IGNORECASE)


@cache
def read_prompt(package: str, name: str) -> str:
    return files(package).joinpath("prompts", f"{name}.md").read_text(encoding="utf-8").strip()


def as_data(content: Any, **labels: str) -> str:
    """Wrap content in a tag that the content itself cannot close."""
    attributes = "".join(f" {name}={json.dumps(value, ensure_ascii=False)}" for name, value in labels.items())
    return f"<data{_DATA_TAG.sub('&lt;', attributes)}>\n{_DATA_TAG.sub('&lt;', as_text(content))}\n</data>"
