"""CEL, as Kubernetes offers it. The library is heavy, so `engine` and `rules` import it only on first use."""
