import pytest

from goalgraph_workers.files.readers.document import parsing


@pytest.fixture
def without_ocr(monkeypatch):
    """Readers then run in this process, where it can be switched off."""

    def here(read, path, *arguments):
        with parsing(path):
            return read(path, *arguments)

    monkeypatch.setattr("goalgraph_workers.files.readers.isolated", here)
    monkeypatch.setattr("goalgraph_workers.files.readers.reading.is_installed", lambda: False)
