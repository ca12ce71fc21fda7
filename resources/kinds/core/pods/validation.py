"""Validation of a pod's spec as a whole, wherever it appears."""

from resources.kinds.core import rules
from resources.kinds.core.pods import compute, scheduling
from resources.kinds.core.pods.containers import validate_containers
from resources.kinds.core.pods.security import validate_pod_security
from resources.kinds.core.pods.spec import entries
from resources.kinds.core.pods.volumes import check_volumes
from resources.kinds.core.rules import between, each, fields, formed, one_of
from resources.machinery import field, syntax
from resources.machinery.field import Path
from resources.machinery.meta import Object, dig
from resources.machinery.network import validate_ip
from resources.machinery.validation import Errors, validate_labels

_MOST_NAMESERVERS = 3
_MOST_SEARCHES = 32
_LONGEST_SEARCH_LIST = 2048

_SEARCH_LABEL = r"_?[a-z0-9](?:[-_a-z0-9]*[a-z0-9])?"
_search_domain = syntax.matching(
    rf"\.|(?:{_SEARCH_LABEL}\.)*{_SEARCH_LABEL}\.?", 254, "must be a domain of lower-case letters, digits, '-' and '_'"
)


def _validate_dns_config(config: Object, path: Path) -> Errors:
    servers, searches = config.get("nameservers", ()), config.get("searches", ())
    if len(servers) > _MOST_NAMESERVERS:
        yield field.invalid(path.child("nameservers"), servers, f"must have at most {_MOST_NAMESERVERS} items")
    if len(searches) > _MOST_SEARCHES or len(" ".join(searches)) > _LONGEST_SEARCH_LIST:
        why = f"must have at most {_MOST_SEARCHES} items and {_LONGEST_SEARCH_LIST} characters"
        yield field.invalid(path.child("searches"), searches, why)
    yield from each(validate_ip)(servers, path.child("nameservers"))
    yield from each(formed(_search_domain))(searches, path.child("searches"))
    for option, here in entries(config, "options", path):
        if "name" not in option:
            yield field.required(here, "an option needs a name")


def _validate_resource_claims(claims: list[Object], path: Path) -> Errors:
    names = set()
    for position, claim in enumerate(claims):
        here, name = path.index(position), claim["name"]
        if name and name in names:
            yield field.duplicate(here.child("name"), name)
        else:
            yield from fields("name", name=rules.dns_label)(claim, here)
        names.add(name)
        sources = [source for source in ("resourceClaimName", "resourceClaimTemplateName") if source in claim]
        if len(sources) != 1:
            yield field.invalid(here, claim, "needs exactly one of resourceClaimName and resourceClaimTemplateName")
        for source in sources:
            yield from rules.dns_subdomain(claim[source], here.child(source))


def _validate_preemption_policy(policy: str, path: Path) -> Errors:
    yield from one_of("Never", "PreemptLowerPriority")(policy, path) if policy else [field.required(path)]


_spec_fields = fields(
    activeDeadlineSeconds=between(1, rules.INT32_MAX),
    affinity=scheduling.validate_affinity,
    dnsPolicy=one_of("ClusterFirst", "ClusterFirstWithHostNet", "Default", "None"),
    hostAliases=each(fields(ip=validate_ip, hostnames=each(rules.dns_subdomain))),
    hostname=rules.dns_label,
    nodeName=rules.dns_subdomain,
    nodeSelector=validate_labels,
    overhead=compute.validate_overhead,
    preemptionPolicy=_validate_preemption_policy,
    priorityClassName=rules.dns_subdomain,
    readinessGates=each(fields(conditionType=rules.qualified_name)),
    resourceClaims=_validate_resource_claims,
    restartPolicy=one_of("Always", "Never", "OnFailure"),
    runtimeClassName=rules.dns_subdomain,
    schedulingGates=scheduling.validate_scheduling_gates,
    serviceAccountName=rules.dns_subdomain,
    subdomain=rules.dns_label,
    tolerations=each(scheduling.validate_toleration),
    topologySpreadConstraints=scheduling.validate_topology_spread,
)


def validate_pod_spec(spec: Object, path: Path, pod_name: str = "") -> Errors:
    """The spec has its defaults. A template has no `pod_name`."""
    volumes, errors = check_volumes(spec, path, pod_name)
    yield from errors
    yield from validate_containers(spec, path, volumes)
    yield from _spec_fields(spec, path)
    yield from validate_pod_security(spec, path)
    if "resources" in spec:
        yield from compute.validate_pod_level_resources(spec, path)
    if spec["dnsPolicy"] == "None" and not dig(spec, "dnsConfig", "nameservers"):
        here = path.child("dnsConfig", "nameservers") if "dnsConfig" in spec else path.child("dnsConfig")
        yield field.required(here, "the dnsPolicy None needs at least one nameserver")
    elif "dnsConfig" in spec:
        yield from _validate_dns_config(spec["dnsConfig"], path.child("dnsConfig"))
    if spec.get("hostNetwork"):
        yield from _validate_host_network(spec, path)


def _validate_host_network(spec: Object, path: Path) -> Errors:
    for container, place in entries(spec, "containers", path):
        for port, here in entries(container, "ports", place):
            if port.get("hostPort", port["containerPort"]) != port["containerPort"]:
                yield field.invalid(here.child("hostPort"), port["hostPort"], "must equal containerPort on hostNetwork")
