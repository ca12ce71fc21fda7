"""The `networking.k8s.io` group."""

from resources.kinds.networking import addresses, ingresses, network_policies

KINDS = [*ingresses.KINDS, *network_policies.KINDS, *addresses.KINDS]
