"""Finds the policies, bindings and parameters that a write meets, judges it by each, and then acts on the verdicts."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import orjson

from admission.expressions import Evaluation
from admission.plugin import ValidatingPlugin
from admission.plugins.validating_admission_policy.objects import Binding, Policy, bound_policies
from admission.plugins.validating_admission_policy.parameters import Misconfigured, find_parameters, parameter_resource
from admission.plugins.validating_admission_policy.verdicts import Failure, Verdict, judge
from resources.client import Client
from resources.machinery.errors import Forbidden, Invalid, NotFound, RequestEntityTooLarge, StatusError
from resources.machinery.meta import Object
from resources.machinery.names import (
    ADMISSION_POLICIES,
    ADMISSION_POLICY_BINDINGS,
    NAMESPACES,
    GroupVersionResource,
    ObjectKey,
)
from resources.registry.context import Attributes, Operation
from resources.storage.object_cache import Derived, ObjectCache

FAILURE_ANNOTATION = "validation.policy.admission.k8s.io/validation_failure"

_ERRORS = {error.reason: error for error in (Forbidden, Invalid, RequestEntityTooLarge)}
# A broken policy must stay removable, and must not stop anyone from learning who they are and what they may do.
_EXEMPT = frozenset(
    {
        ADMISSION_POLICIES.group_resource,
        ADMISSION_POLICY_BINDINGS.group_resource,
        *(f"{name}reviews.authentication.k8s.io" for name in ("token", "selfsubject")),
        *(
            f"{name}reviews.authorization.k8s.io"
            for name in ("subjectaccess", "localsubjectaccess", "selfsubjectaccess", "selfsubjectrules")
        ),
    }
)


class _Case(NamedTuple):
    """A policy that is to be evaluated for a binding, or that cannot be."""

    policy: Policy
    binding: Binding | None
    version: GroupVersionResource
    params: Object | None = None
    fault: str = ""


class ValidatingAdmissionPolicy(ValidatingPlugin):
    reads = frozenset({ADMISSION_POLICIES, ADMISSION_POLICY_BINDINGS, NAMESPACES})

    def __init__(self, client: Client, configuration: Mapping[str, Any]) -> None:
        super().__init__(client, configuration)
        self._bindings = ObjectCache(client.store, ADMISSION_POLICY_BINDINGS.group_resource, Binding)
        self._bound = Derived(
            bound_policies, ObjectCache(client.store, ADMISSION_POLICIES.group_resource, Policy), self._bindings
        )

    def handles(self, operation: Operation, resource: GroupVersionResource, subresource: str) -> bool:
        return resource.group_resource not in _EXEMPT

    def validate(self, attributes: Attributes) -> None:
        if not self._bindings.current():
            return
        cases = [case for pair in self._bound.current().items() for case in self._cases(*pair, attributes)]
        namespace = None
        if attributes.namespace and any(case.policy.reads_namespace for case in cases):
            namespace = self.client.during(attributes).get_or_none(NAMESPACES, ObjectKey("", attributes.namespace))
        _enforce([(case, _judge(case, attributes, namespace)) for case in cases], attributes)

    def _cases(self, policy: Policy, bindings: list[Binding], attributes: Attributes) -> Iterator[_Case]:
        try:
            if (version := policy.match.version_for(attributes)) is None:
                return
            resource = parameter_resource(policy.spec.get("paramKind"), attributes)
        except (Misconfigured, NotFound) as error:
            yield _Case(policy, None, attributes.resource, fault=str(error))
            return
        for binding in bindings:
            try:
                if binding.match.version_for(attributes):
                    for params in find_parameters(self.client, resource, binding.reference, attributes):
                        yield _Case(policy, binding, version, params)
            except (Misconfigured, StatusError) as error:
                yield _Case(policy, binding, version, fault=str(error))


def _judge(case: _Case, attributes: Attributes, namespace: Object | None) -> Verdict:
    policy, _, version, params, fault = case
    attributes.context.check_deadline()
    if not fault:
        try:
            return judge(policy, Evaluation(attributes, version, namespace, params))
        except StatusError as error:  # The object could not be converted to the version that matched.
            fault = error.message
    return Verdict(refusals=[] if policy.ignores_faults else [Failure(fault)])


def _enforce(outcomes: list[tuple[_Case, Verdict]], attributes: Attributes) -> None:
    """Every warning and annotation is recorded, and then the first denial is raised."""
    context = attributes.context
    denials: list[tuple[str, Failure]] = []
    annotations: dict[str, dict[str, None]] = {}
    for (policy, binding, *_), verdict in outcomes:
        subject = f"ValidatingAdmissionPolicy '{policy.name}'" + (f" with binding '{binding.name}'" if binding else "")
        for failure in verdict.failures:
            assert binding is not None
            if "Deny" in binding.actions:
                denials.append((subject, failure))
            if "Warn" in binding.actions and (warning := f"{subject} warns: {failure.message}") not in context.warnings:
                context.warn(warning)
            if "Audit" in binding.actions:
                context.annotations.setdefault(FAILURE_ANNOTATION, _audited(policy, binding, failure))
        denials += ((subject, refusal) for refusal in verdict.refusals)
        for key, value in verdict.annotations.items():
            annotations.setdefault(f"{policy.name}/{key}", {})[value] = None
    context.annotations.update({key: ", ".join(values) for key, values in annotations.items()})
    if denials:
        subject, failure = denials[0]
        why = f"{subject} denied request: {failure.message}"
        refusal = Forbidden.of(attributes.resource, attributes.name, why, [{"message": why}])
        raise _ERRORS[failure.reason](refusal.message, refusal.details)


def _audited(policy: Policy, binding: Binding, failure: Failure) -> str:
    record = {
        "message": failure.message,
        "policy": policy.name,
        "binding": binding.name,
        "expressionIndex": failure.position,
        "validationActions": binding.actions,
    }
    return orjson.dumps([record]).decode()
