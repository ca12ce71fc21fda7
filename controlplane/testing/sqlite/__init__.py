"""The database engine of a control plane that runs inside pytest."""
