"""The spec of a job, as both a Job and the template in a CronJob hold it."""

import re
from collections.abc import Collection

from resources.kinds.batch import indexes
from resources.kinds.core.pods.template import validate_pod_template
from resources.kinds.workloads import validate_counts
from resources.machinery import field, syntax
from resources.machinery.field import Path
from resources.machinery.meta import Object, dig
from resources.machinery.validation import Errors, validate_one_of, validate_syntax

MOST_INDEXES = 100_000  # running at once, or failed
MOST_INDEXES_OF_LARGE_JOB = 10_000  # when more than MOST_INDEXES each have a backoff limit to track
MOST_RULES = 20
MOST_EXIT_CODES = 255
INDEXES_BYTES = 64 * 1024
MANAGER_BYTES = 63

_COUNTS = (
    "parallelism",
    "completions",
    "activeDeadlineSeconds",
    "backoffLimit",
    "ttlSecondsAfterFinished",
    "backoffLimitPerIndex",
    "maxFailedIndexes",
)
_URL_PATH = re.compile(r"[A-Za-z0-9/\-._~%!$&'()*+,;=:]+")


def is_indexed(spec: Object) -> bool:
    return spec.get("completionMode") == "Indexed"


def default_failure_policy(spec: Object) -> None:
    for rule in dig(spec, "podFailurePolicy", "rules") or ():
        for pattern in rule.get("onPodConditions", ()):
            pattern["status"] = pattern.get("status") or "True"


def validate_job_spec(spec: Object, path: Path) -> Errors:
    yield from validate_counts(spec, _COUNTS, path)
    if "maxFailedIndexes" in spec and "backoffLimitPerIndex" not in spec:
        yield field.required(path.child("backoffLimitPerIndex"), "maxFailedIndexes needs it")
    if "managedBy" in spec:
        yield from _validate_manager(spec["managedBy"], path.child("managedBy"))
    mode = spec.get("completionMode", "NonIndexed")
    yield from validate_one_of(mode, ("NonIndexed", "Indexed"), path.child("completionMode"))
    if is_indexed(spec):
        yield from _validate_indexed(spec, path)
    else:
        per_index = ("backoffLimitPerIndex", "maxFailedIndexes") if mode == "NonIndexed" else ()
        for name in filter(spec.__contains__, (*per_index, "successPolicy")):
            yield field.invalid(path.child(name), spec[name], "needs the completion mode Indexed")
    if "podFailurePolicy" in spec:
        yield from _validate_failure_policy(spec, path.child("podFailurePolicy", "rules"))
    if "podReplacementPolicy" in spec:
        policies = ("Failed",) if "podFailurePolicy" in spec else ("Failed", "TerminatingOrFailed")
        yield from validate_one_of(spec["podReplacementPolicy"], policies, path.child("podReplacementPolicy"))
    yield from validate_pod_template(spec["template"], path.child("template"))
    yield from _validate_restart_policy(spec, path.child("template", "spec", "restartPolicy"))


def _validate_manager(manager: str, path: Path) -> Errors:
    domain, _, rest = manager.partition("/")
    if not manager:
        yield field.required(path)
    elif syntax.dns_subdomain(domain) or not _URL_PATH.fullmatch(rest):
        yield field.invalid(path, manager, "must be a domain and a path, as in example.com/queue")
    if len(manager.encode()) > MANAGER_BYTES:
        yield field.too_long(path, MANAGER_BYTES)


def _validate_restart_policy(spec: Object, path: Path) -> Errors:
    policy = spec["template"]["spec"]["restartPolicy"]
    if policy == "Always":  # the default, so most likely it was left out
        yield field.required(path, "a job's pods need OnFailure or Never")
    elif policy == "OnFailure" and "podFailurePolicy" in spec:
        yield field.invalid(path, policy, "must be Never when there is a podFailurePolicy")
    else:
        yield from validate_one_of(policy, ("OnFailure", "Never"), path)


def _validate_indexed(spec: Object, path: Path) -> Errors:
    completions = spec.get("completions")
    if completions is None:
        yield field.required(path.child("completions"), "an Indexed job needs it")
    elif "maxFailedIndexes" in spec and spec["maxFailedIndexes"] > completions:
        yield field.invalid(path.child("maxFailedIndexes"), spec["maxFailedIndexes"], "cannot exceed completions")
    large = (completions or 0) > MOST_INDEXES and "backoffLimitPerIndex" in spec
    if large and "maxFailedIndexes" not in spec:
        yield field.required(path.child("maxFailedIndexes"), f"a job of over {MOST_INDEXES} completions needs it")
    most = MOST_INDEXES_OF_LARGE_JOB if large else MOST_INDEXES
    for name in ("parallelism", "maxFailedIndexes"):
        if spec.get(name, 0) > most:
            yield field.invalid(path.child(name), spec[name], f"cannot exceed {most} in this Indexed job")
    if "successPolicy" in spec:
        rules, here = spec["successPolicy"].get("rules") or [], path.child("successPolicy", "rules")
        if not rules:
            yield field.required(here)
        yield from _validate_length(rules, MOST_RULES, here)
        for position, rule in enumerate(rules):
            yield from _validate_success_rule(rule, completions or 0, here.index(position))


def _validate_success_rule(rule: Object, completions: int, path: Path) -> Errors:
    if not rule:
        yield field.required(path, "set succeededCount, succeededIndexes or both")
    most = completions
    if "succeededIndexes" in rule:
        text, here = rule["succeededIndexes"], path.child("succeededIndexes")
        if len(text.encode()) > INDEXES_BYTES:
            yield field.too_long(here, INDEXES_BYTES)
        try:
            most = sum(map(len, indexes.parse(text, completions)))
        except ValueError as error:
            most = 0
            yield field.invalid(here, text, str(error))
    if "succeededCount" in rule and not 0 <= (count := rule["succeededCount"]) <= most:
        yield field.invalid(path.child("succeededCount"), count, f"must be from 0 to {most}, the indexes that count")


def _validate_failure_policy(spec: Object, path: Path) -> Errors:
    rules, pod = spec["podFailurePolicy"].get("rules") or [], spec["template"]["spec"]
    containers = {container["name"] for key in ("containers", "initContainers") for container in pod.get(key) or ()}
    yield from _validate_length(rules, MOST_RULES, path)
    for position, rule in enumerate(rules):
        here, action = path.index(position), rule["action"]
        yield from _validate_choice(action, ("Count", "FailIndex", "FailJob", "Ignore"), here.child("action"))
        if action == "FailIndex" and "backoffLimitPerIndex" not in spec:
            yield field.invalid(here.child("action"), action, "needs backoffLimitPerIndex")
        if ("onExitCodes" in rule) == ("onPodConditions" in rule):
            yield field.invalid(here, field.OMITTED, "set exactly one of onExitCodes and onPodConditions")
        if "onExitCodes" in rule:
            yield from _validate_exit_codes(rule["onExitCodes"], containers, here.child("onExitCodes"))
        yield from _validate_patterns(rule.get("onPodConditions", []), here.child("onPodConditions"))


def _validate_exit_codes(requirement: Object, containers: set[str], path: Path) -> Errors:
    yield from _validate_choice(requirement["operator"], ("In", "NotIn"), path.child("operator"))
    if (container := requirement.get("containerName")) is not None and container not in containers:
        yield field.invalid(path.child("containerName"), container, "must name a container of the template")
    codes, here = requirement.get("values") or [], path.child("values")
    if not codes or codes != sorted(codes):
        yield field.invalid(here, codes, "must hold at least one exit code, in rising order")
    yield from _validate_length(codes, MOST_EXIT_CODES, here)
    seen = set()
    for position, code in enumerate(codes):
        if code == 0 and requirement["operator"] == "In":
            yield field.invalid(here.index(position), code, "means success, so In cannot take it")
        if code in seen:
            yield field.duplicate(here.index(position), code)
        seen.add(code)


def _validate_patterns(patterns: list[Object], path: Path) -> Errors:
    yield from _validate_length(patterns, MOST_RULES, path)
    for position, pattern in enumerate(patterns):
        here = path.index(position)
        yield from validate_syntax(syntax.qualified_name, pattern["type"], here.child("type"))
        yield from _validate_choice(pattern["status"], ("False", "True", "Unknown"), here.child("status"))


def _validate_choice(value: str, supported: tuple[str, ...], path: Path) -> Errors:
    if value:
        yield from validate_one_of(value, supported, path)
    else:
        yield field.required(path, f"one of {', '.join(supported)}")


def _validate_length(items: Collection[object], most: int, path: Path) -> Errors:
    if len(items) > most:
        yield field.too_many(path, len(items), most)
