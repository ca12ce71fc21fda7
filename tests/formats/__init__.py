"""Stores made by each release, which every later release must open whole."""
