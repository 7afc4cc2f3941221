"""Rows of cells, read as people lay them out and spell them. The table tools and `batch` share this one reading."""
