"""Readers at their slowest: OCR, and processes that die."""

import io
import os
import time

import pytest
from PIL import Image

from goalgraph import ToolError
from goalgraph_workers.files.readers import document_text, process
from goalgraph_workers.tools.builtin.files import read_file, search_files
from goalgraph_workers.tools.pictures import Pictures
from tests.unit.files.samples import PICTURE, image, pdf
from tests.unit.files.workspaces import context_of


def crash(path):
    os.kill(os.getpid(), 9)


def hang(path):
    time.sleep(60)


@pytest.mark.parametrize(("read", "cause"), [(crash, "crashed"), (hang, "took more than 0.5 seconds")])
def test_a_reader_that_crashes_or_hangs_fails_its_file_alone(read, cause, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(ToolError, match=f"cannot read bad.pdf: its reader {cause}"):
        patch.setattr(process, "MAX_SECONDS", 0.5)
        process.isolated(read, "bad.pdf")
    assert document_text("good.pdf", pdf("Fine")) == "[page 1]\nFine\n"


def test_scans_are_read_and_searched_by_ocr_and_marked_so():
    scan = Image.open(io.BytesIO(image("Tax assessment\nAmount due: 18,400 EUR"))).rotate(2, fillcolor="white")
    scan.save(buffer := io.BytesIO(), "PDF")
    ctx = context_of({"scan.pdf": buffer.getvalue(), "blank.png": image()})
    text = "[page 1]\n[picture 1, read by OCR]\nTax assessment\nAmount due: 18,400 EUR\n[end of picture]\n"
    assert read_file(ctx, "scan.pdf") == text
    found = [(each["path"], each["place"]) for each in search_files(ctx, "tax")]
    assert found == [("scan.pdf", "page 1, picture 1, read by OCR, lines 3-4"), ("blank.png", "not searched")]


def test_a_long_scan_is_shown_a_few_pages_at_a_time(monkeypatch):
    monkeypatch.setattr("goalgraph_workers.files.readers.isolated", lambda read, *arguments: read(*arguments))
    monkeypatch.setattr("goalgraph_workers.files.readers.reading.is_installed", lambda: False)
    ctx = context_of({"scan.pdf": pdf(*[PICTURE] * 4)})
    ctx.pictures = Pictures(ctx.workspace, limit=2)
    assert read_file(ctx, "scan.pdf", start_line=4).splitlines()[1::3] == [
        *("[picture 2, shown below]", "[picture 3, shown below]", "[picture 4, shown if you read from this line on]")
    ]
    assert list(ctx.pictures.blobs) == ["picture 2", "picture 3"]
