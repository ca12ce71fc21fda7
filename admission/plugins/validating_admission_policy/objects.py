"""Policies and bindings, in the form in which each process keeps them."""

from collections.abc import Mapping

from django.utils.functional import cached_property

from admission.matching import matches_namespace, matches_object, matches_rules
from resources.concurrency.event_loop import off_loop
from resources.kinds.admission_registration.policy_expressions import PolicyExpressions, compile_policy
from resources.machinery.meta import Object
from resources.machinery.names import GroupVersionResource
from resources.machinery.selectors import from_label_selector
from resources.registry.context import Attributes
from resources.storage.rows import Row


class Match:
    """A MatchResources."""

    def __init__(self, match: Object) -> None:
        self._rules, self._excluded = match.get("resourceRules"), match.get("excludeResourceRules")
        self._policy = match.get("matchPolicy", "Equivalent")
        self._namespaces = from_label_selector(match.get("namespaceSelector", {}))
        self._objects = from_label_selector(match.get("objectSelector", {}))

    def version_for(self, attributes: Attributes) -> GroupVersionResource | None:
        """The resource by which the write matches, if it does. Raises NotFound if its namespace is gone."""
        version = matches_rules(self._rules, self._policy, attributes) if self._rules else attributes.resource
        if version is None or (self._excluded and matches_rules(self._excluded, self._policy, attributes)):
            return None
        selected = matches_object(self._objects, attributes) and matches_namespace(self._namespaces, attributes)
        return version if selected else None


class Policy:
    def __init__(self, row: Row) -> None:
        policy = row.parse()
        self.name: str = policy["metadata"]["name"]
        self.spec: Object = policy["spec"]
        self.match = Match(self.spec.get("matchConstraints", {}))
        self.ignores_faults = self.spec.get("failurePolicy") == "Ignore"

    @cached_property
    def expressions(self) -> PolicyExpressions:
        return off_loop(compile_policy, self.spec)

    @cached_property
    def reads_namespace(self) -> bool:
        return self.expressions.use("namespaceObject")


class Binding:
    def __init__(self, row: Row) -> None:
        binding = row.parse()
        spec = binding["spec"]
        self.name: str = binding["metadata"]["name"]
        self.policy_name: str = spec.get("policyName", "")
        self.actions: list[str] = spec.get("validationActions", [])
        self.reference: Object | None = spec.get("paramRef")
        self.match = Match(spec.get("matchResources", {}))


def bound_policies(policies: Mapping[str, Policy], bindings: Mapping[str, Binding]) -> dict[Policy, list[Binding]]:
    by_name: dict[str, list[Binding]] = {}
    for binding in bindings.values():
        by_name.setdefault(binding.policy_name, []).append(binding)
    return {policy: by_name[policy.name] for policy in policies.values() if policy.name in by_name}
