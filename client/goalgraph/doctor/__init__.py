"""Internal: what `doctor` looks at. Nothing here changes what it examines."""
