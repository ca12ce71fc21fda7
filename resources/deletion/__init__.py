"""The rules of deletion. Nothing here writes to the store.

The delete verb and the controllers carry these rules out. Protection, preview, `why`, restore and the web admin apply
the same functions to predict or explain the result.
"""
