"""A client that reaches a server over HTTP, as kubectl does. Nothing here knows Django."""
