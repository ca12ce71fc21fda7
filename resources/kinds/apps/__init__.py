"""The `apps` group. These kinds are validated and stored; nothing here makes their pods."""

from resources.kinds.apps import controller_revisions, daemon_sets, deployments, replica_sets, stateful_sets

KINDS = [*controller_revisions.KINDS, *daemon_sets.KINDS, *deployments.KINDS, *replica_sets.KINDS, *stateful_sets.KINDS]
