"""Makes a database fit to serve: its checks and migrations, and the keys that belong to it."""
