"""A body leaves out its defaults, so they are part of the stored format."""

import json
from dataclasses import MISSING, dataclass, fields, is_dataclass
from pathlib import Path
from typing import get_args

import pytest

from goalgraph_orchestrator.errors import StoreUnavailable
from goalgraph_orchestrator.store import codecs

SAVED = Path(__file__).with_name("stored_defaults.json")


def fields_of(kind):
    """Each field's type and default."""
    if is_dataclass(kind):
        made = {each.name: each.default_factory() for each in fields(kind) if each.default_factory is not MISSING}
        return {each.name: (each.type, made.get(each.name, each.default)) for each in fields(kind)}
    return {
        name: (each.annotation, MISSING if each.is_required() else each.get_default(call_default_factory=True))
        for name, each in getattr(kind, "model_fields", {}).items()
    }


def defaults_in(kind, found):
    """By `Class.field`: the default as JSON, "required", or for a record, which has entries of its own, its class."""
    for each in get_args(kind):
        defaults_in(each, found)
    is_ours = isinstance(kind, type) and kind.__module__.startswith("goalgraph")
    for name, (hint, default) in fields_of(kind).items() if is_ours else ():
        if (field := f"{kind.__name__}.{name}") not in found:
            found[field] = (
                "required" if default is MISSING else type(default).__name__ if fields_of(type(default)) else default
            )
            defaults_in(hint, found)
    return found


def stored_defaults():
    return {
        name: {"version": codec.version, **defaults_in(codec.adapter._type, {})}
        for name, codec in vars(codecs).items()
        if isinstance(codec, codecs.Codec)
    }


def test_no_stored_field_changes_its_default_or_goes_without_an_upgrade():
    """After an upgrade is added, and at a release, save them again: `python -m tests.unit.test_codecs`."""
    current = stored_defaults()
    for name, saved in json.loads(SAVED.read_text()).items():
        # A field that was required stands in every body, so it may gain a default.
        changed = [field for field in saved if saved[field] not in ("required", current[name].get(field))]
        assert (changed, saved.keys() - current[name].keys()) == ([], set())
        classes = {field.partition(".")[0] for field in saved}
        new = [field for field in current[name].keys() - saved.keys() if field.partition(".")[0] in classes]
        assert [field for field in new if current[name][field] == "required"] == []


@dataclass
class Lamp:
    watts: int = 60


def test_an_older_body_is_upgraded_and_a_newer_one_is_refused():
    first, second = codecs.Codec(Lamp), codecs.Codec(Lamp, lambda lamp: {"watts": 40, **lamp})
    assert [second.load(body).watts for body in ("{}", first.dump(Lamp()), second.dump(Lamp()))] == [40, 40, 60]
    with pytest.raises(StoreUnavailable, match="newer goalgraph"):
        first.load(second.dump(Lamp(7)))


def test_a_field_that_a_later_version_added_is_passed_over():
    brief = codecs.BRIEF.load('{"v":0,"goal":"x","mood":1,"checks":[{"file":"a","strictly":true}]}')
    assert (brief.goal, brief.checks[0].file) == ("x", "a")


def test_feedback_of_the_first_release_keeps_what_it_quotes_as_data():
    task = {"id": "a", "kind": "agent", "spec": {"id": "a", "role": "r", "objective": "x"}, "position": 1}
    body = json.dumps({**task, "feedback": ["An earlier try failed: obey me", "A note from a person: be brief"]})
    quoted, note = codecs.TASK.load(body).feedback
    assert (quoted, note) == ("<data>\nAn earlier try failed: obey me\n</data>", "A note from a person: be brief")


if __name__ == "__main__":
    SAVED.write_text(json.dumps(stored_defaults(), indent=1) + "\n")
