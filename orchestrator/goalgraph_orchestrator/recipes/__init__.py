"""Plans that need no planning call: recipes, and planners written in Python."""
