import os
import random
import shutil
import subprocess
from dataclasses import replace
from itertools import permutations

import pytest

from goalgraph_orchestrator.files.layers import add_layer, merge_changes
from goalgraph_orchestrator.files.patches import patch
from goalgraph_orchestrator.files.storage import load_changes, store_tree
from goalgraph_shared.contracts.files import Entry, Version
from goalgraph_shared.contracts.outcome import TaskFailed
from tests.engine.simulation.store import MemoryBlobs
from tests.support import require

storage = MemoryBlobs()


def file(content, executable=False):
    return Entry(storage.put(content), len(content), executable)


def lines(letters):
    return file("".join(f"{letter}\n" for letter in letters).encode())


TREE = store_tree(storage, {"f": lines("abcdefg"), "image": file(b"\0old")})


def edit(task, base=None, **layer):
    return add_layer(storage, base, layer, task, 1)


def merge(*names):
    return merge_changes(storage, TREE, list(names))


def entry(changes, path="f"):
    return load_changes(storage, changes)[path].entry


def test_changes_to_different_lines_merge_in_any_order():
    edits = [edit("one", f=lines("Abcdefg")), edit("two", f=lines("abcDefg")), edit("three", f=lines("abcdef"))]
    assert {entry(merge(*order)) for order in permutations(edits)} == {lines("AbcDef")}


def test_a_later_edit_wins_over_the_one_that_it_saw():
    first = edit("first", f=lines("X"))
    second = edit("second", first, f=lines("Y"))
    assert entry(merge(first, second)) == entry(merge(second, first)) == lines("Y")


def test_tasks_that_start_from_a_merge_are_merged_against_it():
    one, two = edit("one", f=lines("Abcdefg")), edit("two", f=lines("abcDefg"))
    undo = edit("undo", merge(one, two), f=lines("abcDefg"))
    more = edit("more", merge(two, one), f=lines("AbcDefG"))
    assert entry(merge(undo, more)) == entry(merge(more, undo)) == lines("abcDefG")


def test_a_run_bit_merges_with_new_content():
    merged = merge(edit("mode", image=file(b"\0old", True)), edit("paint", image=file(b"\0new")))
    assert entry(merged, "image") == file(b"\0new", True)


@pytest.mark.parametrize(
    ("one", "two", "message"),
    [
        ({"f": lines("abXdefg")}, {"f": lines("abYdefg")}, "f: both changed it at line 3"),
        ({"f": None}, {"f": lines("abc")}, "f: one deleted it"),
        ({"new": lines("a")}, {"new": lines("b")}, "new: both created it"),
        ({"image": file(b"\0a")}, {"image": file(b"\0b")}, "image: .*line by line"),
        ({"out": lines("a")}, {"out/deep/x": lines("b")}, "out: one made it a file and the other a folder"),
    ],
)
def test_a_conflict_names_the_tasks_the_file_and_the_cause(one, two, message):
    with pytest.raises(TaskFailed, match=f"the tasks one and two conflict over {message}") as raised:
        merge(edit("one", **one), edit("two", **two))
    assert raised.value.failure.code == "conflict"


def on_disk(folder):
    paths = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): file(path.read_bytes(), os.access(path, os.X_OK)) for path in paths}


def test_git_applies_a_patch_and_takes_it_back(tmp_path):
    require(shutil.which("git"), "git")
    chance = random.Random(4)
    pairs = {
        "added": (None, file(b"new\n", True)),
        "deleted": (file(b"old"), None),
        "empty added": (None, file(b"")),
        "empty deleted": (file(b""), None),
        "emptied": (file(b"x\n"), file(b"")),
        "mode only": (file(b"x\n"), file(b"x\n", True)),
        "mode and text": (file(b"x\n", True), file(b"y\n")),
        "no newline": (file(b"a\nb"), file(b"a\nb\nc")),
        "crlf": (file(b"a\r\nb\r\n"), file(b"a\r\nB\r\n")),
        "bare cr": (file(b"a\rb\x0cc\n"), file(b"a\rB\x0cc\n")),
        "binary": (file(b"\0" + chance.randbytes(500)), file(b"\0" + chance.randbytes(5_000))),
        "binary added": (None, file(b"\0\1")),
        "binary deleted": (file(b"\0\1"), None),
        "latin": (file(b"caf\xe9\n"), file(b"th\xe9\n")),
        "looks like a patch": (file(b"-- a\n++ b\n"), file(b"diff --git a b\n")),
        "long": (lines(range(30_000)), lines(["first", *range(1, 29_999), "last"])),
        "was a file": (file(b"x\n"), None),
        "was a file/now": (None, file(b"y\n")),
        "was a folder/x": (file(b"x\n"), None),
        "was a folder": (None, file(b"y\n")),
        "same": (file(b"x\n"), file(b"x\n")),
    }
    for name in ["a b/c d.txt", "café ☕", 'say "hi"', "tab\there", "line\nbreak", "-dash", " edge ", "x b/x"]:
        pairs[name] = (lines("ab"), lines("aB"))
        pairs[f"modes/{name}"] = (lines("a"), replace(lines("a"), executable=True))
    for number in range(60):
        old = chance.choices("abcdefgh", k=chance.randrange(40))
        new = [each for letter in old for each in chance.choices([letter, "", letter + "z"], [12, 1, 1])[0]]
        pairs[f"random/{number}"] = (lines(old), lines(new))
    before, after = ({path: pair[side] for path, pair in pairs.items() if pair[side]} for side in (0, 1))
    for path, each in before.items():
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_bytes(storage.get(each.hash))
        (tmp_path / path).chmod(0o755 if each.executable else 0o644)
    text = "".join(patch(storage, before, {path: Version(new) for path, (_, new) in pairs.items()}))

    subprocess.run(["git", "apply", "--whitespace=nowarn"], input=text.encode(), cwd=tmp_path, check=True)
    assert on_disk(tmp_path) == after
    subprocess.run(["git", "apply", "--whitespace=nowarn", "-R"], input=text.encode(), cwd=tmp_path, check=True)
    contents = [{path: each.hash for path, each in tree.items()} for tree in (on_disk(tmp_path), before)]
    assert contents[0] == contents[1]
