"""FlowSchema and PriorityLevelConfiguration. They are kept for the charts that hold them, and steer no request."""

import math
from collections.abc import Callable

from resources.kinds.cells import value_at
from resources.kinds.core import rules
from resources.kinds.core.rules import Rule, all_of, between, each, fields, holds, one_of
from resources.kinds.kind import Kind, status_alone
from resources.machinery import field
from resources.machinery.conditions import find_condition
from resources.machinery.field import Path
from resources.machinery.meta import Object, dig
from resources.machinery.names import GroupVersionResource
from resources.machinery.validation import Errors, validate_non_negative
from resources.registry.columns import AGE, NAME, Column
from resources.registry.strategy import Options, Strategy

SPEC = Path("spec")
EXEMPT = "exempt"  # the name of the one schema, and the one level, that may bypass the queues
_VERBS = ("create", "delete", "deletecollection", "get", "list", "patch", "proxy", "update", "watch")
_MOST_HAND_BITS = 60


def _union(discriminator: str, members: dict[str, str], optional: str = "") -> Rule:
    """An object whose discriminator says which one of the members it has. An empty member stands for none."""

    def validate(obj: Object, path: Path) -> Errors:
        if (chosen := obj.get(discriminator, "")) not in members:
            yield field.not_supported(path.child(discriminator), chosen, members)
            return
        if (member := members[chosen]) not in (*obj, "", optional):
            yield field.required(path.child(member), f"the {discriminator} {chosen} needs it")
        others = (other for other in members.values() if other != member)
        yield from rules.forbid(obj, others, path, f"does not go with the {discriminator} {chosen}")

    return validate


def _wildcard_or(*others: Rule) -> Rule:
    alone = holds(lambda items: len(items) == 1, "'*' must be the only entry")
    return lambda items, path: (alone if "*" in items else all_of(*others))(items, path)


def _known_verbs(verbs: list[str], path: Path) -> Errors:
    if not set(verbs) <= set(_VERBS):
        yield field.not_supported(path, verbs, _VERBS)


def _is_url_pattern(text: str) -> bool:
    return text.startswith("/") and not any(mark in text.removesuffix("/*") for mark in " *") and "//" not in text


def _has_scope(rule: Object, path: Path) -> Errors:
    if not rule.get("namespaces") and not rule.get("clusterScope"):
        yield field.required(path.child("namespaces"), "a rule without clusterScope needs a namespace")


def _has_rules(rule: Object, path: Path) -> Errors:
    if not rule.get("resourceRules") and not rule.get("nonResourceRules"):
        yield field.required(path, "needs resourceRules or nonResourceRules")


def _account_name(name: str, path: Path) -> Errors:
    if name != "*":
        yield from rules.dns_subdomain(name, path)


_SUBJECTS = {"Group": "group", "ServiceAccount": "serviceAccount", "User": "user"}
_subject_members = {
    "group": fields("name"),
    "serviceAccount": fields("name", "namespace", name=_account_name, namespace=rules.dns_label),
    "user": fields("name"),
}


def _subject(subject: Object, path: Path) -> Errors:
    yield from _union("kind", _SUBJECTS)(subject, path)
    if (member := _SUBJECTS.get(subject.get("kind", ""), "")) in subject:
        yield from _subject_members[member](subject[member], path.child(member))


_resource_rule = fields(
    "verbs",
    "apiGroups",
    "resources",
    verbs=_wildcard_or(_known_verbs),
    apiGroups=_wildcard_or(),
    resources=_wildcard_or(),
    namespaces=_wildcard_or(each(rules.dns_label)),
)
_url = holds(_is_url_pattern, "must be a path with no space or '//', and with '*' only as its last segment")
_url_rule = fields(
    "verbs", "nonResourceURLs", verbs=_wildcard_or(_known_verbs), nonResourceURLs=_wildcard_or(each(_url))
)
_policy_rule = fields(
    "subjects",
    subjects=each(_subject),
    resourceRules=each(all_of(_resource_rule, _has_scope)),
    nonResourceRules=each(_url_rule),
)
_flow_schema = fields(
    matchingPrecedence=between(1, 10_000),
    distinguisherMethod=fields(type=one_of("ByNamespace", "ByUser")),
    priorityLevelConfiguration=fields("name", name=rules.dns_subdomain),
    rules=each(all_of(_policy_rule, _has_rules)),
)


def _hand_size(queuing: Object, path: Path) -> Errors:
    size, queues = queuing["handSize"], queuing["queues"]
    if size <= 0 or size > queues:
        yield field.invalid(path.child("handSize"), size, "must be from 1 to the number of queues")
    elif math.log2(queues) * size > _MOST_HAND_BITS:
        yield field.invalid(path.child("handSize"), size, f"dealing a hand may take at most {_MOST_HAND_BITS} bits")


_shares = fields(
    nominalConcurrencyShares=validate_non_negative,
    lendablePercent=between(0, 100),
    borrowingLimitPercent=validate_non_negative,
)
_queuing = all_of(fields(queueLengthLimit=rules.positive, queues=between(1, 10_000_000)), _hand_size)


class FlowControlStrategy(Strategy):
    options = Options(namespaced=False, reset_fields=("status",), generation_fields=("spec",))

    def validate_status(self, obj: Object, old: Object) -> Errors:
        conditions, path = obj["status"].get("conditions", ()), Path("status.conditions")
        for position, kind in rules.repeats(condition.get("type", "") for condition in conditions):
            yield field.duplicate(path.index(position).child("type"), kind)
        yield from each(fields("type"))(conditions, path)


class FlowSchemaStrategy(FlowControlStrategy):
    def default(self, obj: Object) -> None:
        obj["spec"]["matchingPrecedence"] = obj["spec"].get("matchingPrecedence") or 1000

    def validate(self, obj: Object) -> Errors:
        yield from _flow_schema(obj["spec"], SPEC)
        if obj["spec"]["matchingPrecedence"] == 1 and obj["metadata"].get("name") != EXEMPT:
            yield field.invalid(SPEC.child("matchingPrecedence"), 1, f"is kept for the schema named {EXEMPT}")


class PriorityLevelStrategy(FlowControlStrategy):
    def default(self, obj: Object) -> None:
        spec = obj["spec"]
        for name, shares in (("exempt", 0), ("limited", 30)):
            if name in spec:
                spec[name].setdefault("lendablePercent", 0)
                if spec[name].get("nominalConcurrencyShares") is None:
                    spec[name]["nominalConcurrencyShares"] = shares
        if (queuing := dig(spec, "limited", "limitResponse", "queuing")) is not None:
            for name, value in (("handSize", 8), ("queues", 64), ("queueLengthLimit", 50)):
                queuing[name] = queuing.get(name) or value

    def validate(self, obj: Object) -> Errors:
        spec, kind = obj["spec"], obj["spec"]["type"]
        if (kind == "Exempt") != (obj["metadata"].get("name") == EXEMPT):
            yield field.invalid(SPEC.child("type"), kind, f"the level named {EXEMPT}, and no other, is Exempt")
        yield from _union("type", {"Exempt": "exempt", "Limited": "limited"}, optional="exempt")(spec, SPEC)
        if kind in ("Exempt", "Limited"):
            yield from _shares(spec.get(kind.lower(), {}), SPEC.child(kind.lower()))
        if kind == "Limited" and "limited" in spec:
            response, path = spec["limited"]["limitResponse"], SPEC.child("limited", "limitResponse")
            yield from _union("type", {"Queue": "queuing", "Reject": ""})(response, path)
            if response["type"] == "Queue":
                yield from fields(queuing=_queuing)(response, path)


def _optional(path: str) -> Callable[[Object], object]:
    return value_at(f"spec.{path}", "<none>")


_SCHEMA_COLUMNS = (
    NAME,
    Column("PriorityLevel", value_at("spec.priorityLevelConfiguration.name"), "The level of its requests."),
    Column("MatchingPrecedence", value_at("spec.matchingPrecedence"), "The lowest that matches is chosen."),
    Column("DistinguisherMethod", _optional("distinguisherMethod.type"), "What tells its flows apart."),
    AGE,
    Column(
        "MissingPL", lambda obj: dig(find_condition(obj, "Dangling"), "status") or "?", "Whether its level is gone."
    ),
)
_LEVEL_COLUMNS = (
    NAME,
    Column("Type", value_at("spec.type"), "Whether its requests are limited."),
    Column("NominalConcurrencyShares", _optional("limited.nominalConcurrencyShares"), "Its share of the server."),
    Column("Queues", _optional("limited.limitResponse.queuing.queues"), "How many queues it has."),
    Column("HandSize", _optional("limited.limitResponse.queuing.handSize"), "How many of them one flow may use."),
    Column("QueueLengthLimit", _optional("limited.limitResponse.queuing.queueLengthLimit"), "What one queue holds."),
    AGE,
)

KINDS = [
    Kind(GroupVersionResource("flowcontrol.apiserver.k8s.io", "v1", name), strategy, columns, status_alone(strategy))
    for name, strategy, columns in (
        ("flowschemas", FlowSchemaStrategy(), _SCHEMA_COLUMNS),
        ("prioritylevelconfigurations", PriorityLevelStrategy(), _LEVEL_COLUMNS),
    )
]
