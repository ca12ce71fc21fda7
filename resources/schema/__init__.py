"""Passes over an object that its schema drives. Nothing here knows Django."""
