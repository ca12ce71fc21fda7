"""OpenAPI documents, built by pure functions. Nothing here knows HTTP."""
