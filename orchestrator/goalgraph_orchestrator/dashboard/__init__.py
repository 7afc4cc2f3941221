"""The dashboard: static files that use the public API, and the sign-in that they need."""
