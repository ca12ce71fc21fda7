"""Keeps the rules of an aggregated cluster role equal to those of the roles that it selects."""

from collections.abc import Iterable

from controlplane.workqueue.controller import Controller
from resources.client import Client
from resources.kinds.rbac.aggregation import AGGREGATES, gathered_rules, selectors_of
from resources.kinds.rbac.rules import rules_of
from resources.machinery.names import CLUSTER_ROLES, ObjectKey
from resources.storage.query import Query


def reconcile(client: Client, key: ObjectKey) -> None:
    role = client.get_or_none(CLUSTER_ROLES, key)
    if role and selectors_of(role):
        rules = gathered_rules(role, client.list(CLUSTER_ROLES))
        if rules != rules_of(role):
            # The version and the uid keep the apply from bringing back a role that has since been deleted.
            metadata = {name: role["metadata"][name] for name in ("name", "uid", "resourceVersion")}
            config = {"apiVersion": role["apiVersion"], "kind": role["kind"], "metadata": metadata, "rules": rules}
            client.apply(CLUSTER_ROLES, config, force=True)


def _aggregates(client: Client) -> Iterable[ObjectKey]:
    return [key for _, key in client.keys(Query(CLUSTER_ROLES.group_resource, terms=(AGGREGATES,)))]


def controllers() -> list[Controller]:
    return [
        Controller(
            name="clusterrole-aggregation",
            reconcile=reconcile,
            watches={CLUSTER_ROLES: lambda client, _: _aggregates(client)},
            sweep=_aggregates,
            manager="clusterrole-aggregation-controller",
        )
    ]
