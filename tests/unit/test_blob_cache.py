import pytest

from goalgraph_workers.runtime import blobs


@pytest.mark.parametrize(("limit", "value"), [("_MAX_CACHE_BYTES", 20), ("_MAX_CACHED_BLOBS", 4)])
def test_past_either_limit_a_blob_that_was_not_read_lately_goes(tmp_path, monkeypatch, limit, value):
    monkeypatch.setattr(blobs, limit, value)
    cache = blobs.BlobCache(tmp_path)
    cache.put("a", b"first")
    cache.put("b", b"other")
    cache.put("c", b"third")
    assert cache.get("a") == b"first"
    cache.put("d", b"later")
    assert cache.get("b") is None
    assert sorted(path.name for path in tmp_path.glob("*/*")) == ["a", "c", "d"]
