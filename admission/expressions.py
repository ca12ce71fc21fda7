"""Evaluates the expressions of policies and match conditions against one write."""

from collections.abc import Iterable, Mapping
from typing import Any

import orjson

from admission.review import admission_request
from admission.versions import convert
from resources.machinery import meta
from resources.machinery.meta import Object
from resources.machinery.names import SECRETS, GroupVersionResource, ObjectKey
from resources.registry.access import Access, account_named, service_account
from resources.registry.context import Attributes
from resources.schema.cel.admission import VARIABLES, Expression
from resources.schema.cel.engine import Budget, CelError, TooCostly
from resources.schema.cel.references import Reach

_MISSING_FIELD = "no such key: "


class Evaluation:
    """Expressions that share their inputs, their variables' values and one cost budget.

    `version` is the resource by which a rule matched.
    """

    def __init__(
        self,
        attributes: Attributes,
        version: GroupVersionResource,
        namespace: Object | None = None,
        params: Object | None = None,
    ) -> None:
        self._attributes, self._version = attributes, version
        converted = convert(attributes, version)
        self._inputs = {
            "object": converted.object or None,
            "oldObject": converted.old_object or None,
            "namespaceObject": namespace,
            "params": params,
        }
        self._secrets = {"object", "oldObject"} if attributes.resource == SECRETS else set()
        if params and (params.get("apiVersion"), params.get("kind")) == ("v1", "Secret"):
            self._secrets.add("params")
        self._has_read_secret = False
        self._values: dict[int, Any] = {}  # by the id of a variable's expression: its value, or its CelError
        self._budget = Budget()

    def matches(self, conditions: Iterable[tuple[str, Expression]]) -> bool:
        """A false condition outweighs one that fails. Raises CelError."""
        faults = []
        for name, condition in conditions:
            try:
                if not self.evaluate(condition):
                    return False
            except CelError as error:
                faults.append(f"the match condition '{name}' failed: {error}")
        if faults:
            raise CelError("; ".join(faults))
        return True

    def evaluate(self, expression: Expression) -> Any:
        """Raises CelError, with a message that holds no value of a Secret."""
        pending = [expression]  # a stack, since a chain of variables may be longer than Python's
        while True:
            current = pending[-1]
            if unknown := [each for each in current.variables.values() if id(each) not in self._values]:
                pending += unknown
            elif current is expression:
                return self._run(expression)
            elif id(pending.pop()) not in self._values:
                self._values[id(current)] = self._variable(current)

    def _variable(self, expression: Expression) -> Any:
        """Its failure counts only for an expression that gets as far as reading it."""
        try:
            return self._run(expression, plain=False)
        except CelError as error:
            return error

    def _run(self, expression: Expression, plain: bool = True) -> Any:
        from resources.schema.cel.libraries.authorization import decide

        if expression.program is None:
            raise CelError(f"it does not compile: {expression.fault}")
        reach = expression.program.reach
        self._has_read_secret |= any(_reaches_values(reach[name]) for name in self._secrets if name in reach)
        token = decide.set(self._allows)
        try:
            return expression.program.evaluate(self._arguments(expression, reach), self._budget, plain=plain)
        except CelError as error:
            raise self._explained(error, expression) from None
        finally:
            decide.reset(token)

    def _arguments(self, expression: Expression, reach: Mapping[str, Reach]) -> Object:
        from resources.schema.cel.libraries.authorization import AUTHORIZER, RESOURCE_CHECK
        from resources.schema.cel.runtime import opaque

        if "request" in reach and "request" not in self._inputs:
            self._inputs["request"] = meta.clone(admission_request(self._attributes, self._version))  # as plain JSON
        arguments: Object = dict(self._inputs)
        for name, variable in expression.variables.items():
            if not isinstance(value := self._values[id(variable)], CelError):
                arguments[f"{VARIABLES}.{name}"] = value
        if "authorizer" in reach:
            write = self._attributes
            access = Access.to("", write.resource, ObjectKey(write.namespace, write.name), write.subresource)
            arguments["authorizer"] = opaque(AUTHORIZER)(b"{}")
            arguments["authorizer.requestResource"] = opaque(RESOURCE_CHECK)(orjson.dumps(access._asdict()))
        return arguments

    def _explained(self, error: CelError, expression: Expression) -> CelError:
        message = str(error)
        for name, variable in expression.variables.items():
            if isinstance(cause := self._values[id(variable)], CelError) and f'"{VARIABLES}.{name}"' in message:
                return cause if variable.variables else type(cause)(f"{VARIABLES}.{name}: {cause}")
        if self._has_read_secret and not isinstance(error, TooCostly):
            # Even a key may have been computed from a value.
            kind = "a key is missing" if message.startswith(_MISSING_FIELD) else "a value is not as it expects"
            return CelError(f"{kind} (the details are withheld, since it reads a Secret)")
        return error

    def _allows(self, check: Mapping[str, str]) -> bool:
        context = self._attributes.context
        user = context.user
        if "accountName" in check:
            account = ObjectKey(check["accountNamespace"], check["accountName"])
            user = service_account(account)
            if account_named(user.name) != account:
                raise ValueError("serviceAccount needs the name of a namespace and of an account")
        return context.authorizer.allows(user, Access(*(str(check.get(name, "")) for name in Access._fields)))


def _reaches_values(reach: Reach) -> bool:
    """Of a Secret. An annotation may hold the whole object, as kubectl last applied it."""
    if reach is None:
        return True
    metadata = reach.get("metadata", {})
    return "data" in reach or "stringData" in reach or metadata is None or "annotations" in metadata
