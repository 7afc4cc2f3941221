"""What the service tells the outside: webhooks, metrics, and the log and trace of each goal."""
