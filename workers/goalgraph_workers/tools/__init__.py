"""Tools: which ones a worker has, and how one call is made."""
