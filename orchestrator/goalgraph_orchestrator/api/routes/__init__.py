"""Every module in this package offers a `router`, and the app includes them all."""
