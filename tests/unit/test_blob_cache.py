import pytest

from goalgraph_workers.runtime import blobs


@pytest.mark.parametrize(("limit", "value"), [("_MAX_CACHE_BYTES", 10), ("_MAX_CACHED_BLOBS", 2)])
def test_past_either_limit_the_least_recently_read_blob_goes(tmp_path, monkeypatch, limit, value):
    monkeypatch.setattr(blobs, limit, value)
    cache = blobs.BlobCache(tmp_path)
    cache.put("a", b"first")
    cache.put("b", b"other")
    assert cache.get("a") == b"first"
    cache.put("c", b"third")
    assert cache.get("b") is None
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a", "c"]
