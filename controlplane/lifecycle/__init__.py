"""Deletion without fear: explain, preview, history, restore, atomic apply and find, each on behalf of a caller."""
