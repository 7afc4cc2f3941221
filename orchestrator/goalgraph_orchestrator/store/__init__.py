"""SQL and blobs. No other package touches either."""
