"""The goal's ledger of effects. `rules` holds the one decision about each call, and the other modules act on it."""
