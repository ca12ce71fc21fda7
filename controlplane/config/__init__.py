"""The settings and their defaults, the keys, and the data folder."""
