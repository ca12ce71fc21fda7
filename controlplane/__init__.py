"""The Kubernetes API without the cluster."""
