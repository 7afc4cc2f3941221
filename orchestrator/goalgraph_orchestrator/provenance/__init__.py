"""What a goal rests on: explaining it, exporting it, and deciding which of its work still stands."""
