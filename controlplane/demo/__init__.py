"""What `controlplane demo` puts in its server: a small shop, with a few things amiss."""
