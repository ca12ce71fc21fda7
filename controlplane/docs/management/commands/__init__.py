"""The command that describes the server's routes."""
