"""`goalgraph eval`: the same cases run in several arrangements, judged and compared."""
