"""Plans in Python. A `@plan` function runs once, with placeholders, and yields an ordinary plan."""
