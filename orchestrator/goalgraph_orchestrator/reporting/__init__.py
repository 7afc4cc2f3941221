"""What the service tells the outside: webhooks, notifications, metrics, and the log and trace of each goal."""
