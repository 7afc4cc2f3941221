"""Goals before and after they run: admission, refresh, recipes and retention. Nothing here needs a request."""
