"""The expressions of a policy, compiled once for its validation and for its enforcement alike."""

from dataclasses import dataclass
from types import NoneType

from resources.machinery.meta import Object
from resources.schema.cel.admission import REQUEST_INPUTS, Expression, Scope


@dataclass(frozen=True, slots=True)
class PolicyExpressions:
    """Each list is in the order of the spec's own."""

    conditions: list[Expression]
    variables: list[Expression]
    validations: list[Expression]
    messages: list[Expression | None]
    annotations: list[Expression]

    def use(self, name: str) -> bool:
        """Whether any of them names this input."""
        every = (*self.conditions, *self.variables, *self.validations, *self.messages, *self.annotations)
        return any(each and each.program and name in each.program.reach for each in every)


def inputs_of(spec: Object) -> tuple[str, ...]:
    return (*REQUEST_INPUTS, "params") if "paramKind" in spec else REQUEST_INPUTS


def compile_policy(spec: Object) -> PolicyExpressions:
    """It may take long. An expression that does not compile carries its fault."""
    named: dict[str, Expression] = {}
    scope, variables = Scope(inputs_of(spec), named), []
    conditions = [scope.compile(each.get("expression", ""), bool) for each in spec.get("matchConditions", ())]
    for variable in spec.get("variables", ()):  # Each sees only those before it.
        variables.append(scope.compile(variable.get("expression", ""), None))
        named[variable.get("name", "")] = variables[-1]
    validations, wording = spec.get("validations", ()), scope.without("authorizer")
    return PolicyExpressions(
        conditions,
        variables,
        [scope.compile(each.get("expression", ""), bool) for each in validations],
        [wording.compile(text, str) if (text := each.get("messageExpression")) else None for each in validations],
        [scope.compile(each.get("valueExpression", ""), (str, NoneType)) for each in spec.get("auditAnnotations", ())],
    )
