"""The version of this package, which the build reads from here, and the release of Kubernetes whose API is served."""

__version__ = "0.2.0"
VERSION_LINE = f"controlplane {__version__}"

MAJOR, MINOR, PATCH = 1, 34, 3
KUBERNETES_RELEASE = f"{MAJOR}.{MINOR}"
