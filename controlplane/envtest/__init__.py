"""The `etcd` and `kube-apiserver` that controller-runtime's envtest starts, and the command that writes them."""
