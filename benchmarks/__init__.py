"""Measurements of a real server. They are not tests: no figure here fails a build."""
