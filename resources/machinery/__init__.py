"""The vocabulary of the Kubernetes API, as functions over plain JSON. Nothing here knows Django."""
