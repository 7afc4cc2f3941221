"""A goal's files by content hash: values and manifests, layers and their merges, and patches."""
