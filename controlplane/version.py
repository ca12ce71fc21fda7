"""The release of Kubernetes whose API is served."""

MAJOR, MINOR, PATCH = 1, 34, 3
KUBERNETES_RELEASE = f"{MAJOR}.{MINOR}"
