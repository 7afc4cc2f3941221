"""The data that crosses process boundaries. No I/O."""
