"""Label and field selectors. Both parse to one form: requirements that must all hold."""

import dataclasses
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from enum import StrEnum

from resources.machinery import syntax
from resources.machinery.errors import BadRequest
from resources.machinery.field import show
from resources.machinery.meta import Object


class Operator(StrEnum):
    IN = "In"
    NOT_IN = "NotIn"
    EXISTS = "Exists"
    DOES_NOT_EXIST = "DoesNotExist"
    GREATER_THAN = "Gt"
    LESS_THAN = "Lt"


_SIGNS = {
    "=": Operator.IN,
    "==": Operator.IN,
    "!=": Operator.NOT_IN,
    ">": Operator.GREATER_THAN,
    "<": Operator.LESS_THAN,
}
_WORDS = {"in": Operator.IN, "notin": Operator.NOT_IN}
_FORMS = {
    Operator.IN: "{key} in ({values})",
    Operator.NOT_IN: "{key} notin ({values})",
    Operator.EXISTS: "{key}",
    Operator.DOES_NOT_EXIST: "!{key}",
    Operator.GREATER_THAN: "{key}>{values}",
    Operator.LESS_THAN: "{key}<{values}",
}

_BLANKS = " \t\r\n"
_GAP = f"[{_BLANKS}]*+"
_NAME = f"[^{_BLANKS}=!(),<>]"
_LABEL_TERM = re.compile(
    rf"""{_GAP} (?: ! {_GAP} (?P<absent>{_NAME}++)
                  | (?P<key>{_NAME}++) {_GAP} (?: (?P<sign>==|!=|[=<>]) {_GAP} (?P<value>{_NAME}*+)
                                                | (?P<word>in|notin) {_GAP} \( (?P<values>[^()]*+) \) )? )
         {_GAP} (?: (?P<comma>,) | \Z )""",
    re.VERBOSE,
)
_FIELD_TERMS = re.compile(r"(?:[^\\,]|\\.?)++", re.DOTALL)
_FIELD_TERM = re.compile(r"((?:[^!=]|!(?!=))*+)(!=|==|=)((?:[^\\=]|\\[\\,=])*+)")
_ESCAPE = re.compile(r"\\(.)")
_INTEGER = re.compile(r"([-+]?)0*([0-9]{1,19})")


@dataclass(frozen=True, slots=True)
class Requirement:
    key: str
    operator: Operator
    values: frozenset[str] = frozenset()
    # `a=b` and `a in (b)` mean the same, but Kubernetes prints each as it was written.
    sign: str = dataclasses.field(default="", compare=False)

    def matches(self, labels: Mapping[str, str]) -> bool:
        value = labels.get(self.key)
        match self.operator:
            case Operator.IN:
                return value in self.values
            case Operator.NOT_IN:
                return value not in self.values
            case Operator.EXISTS:
                return value is not None
            case Operator.DOES_NOT_EXIST:
                return value is None
        number, bound = _integer(value or ""), _integer(min(self.values))
        if number is None or bound is None:
            return False
        return number > bound if self.operator is Operator.GREATER_THAN else number < bound

    def __str__(self) -> str:
        values = ",".join(sorted(self.values))
        if self.sign:
            return f"{self.key}{self.sign}{values}"
        return _FORMS[self.operator].format(key=self.key, values=values)


@dataclass(frozen=True, slots=True)
class Selector:
    """An empty selector is false, and matches everything."""

    requirements: tuple[Requirement, ...] = ()

    def matches(self, labels: Mapping[str, str]) -> bool:
        """For a field selector, give a field that is not set as the empty string."""
        return all(requirement.matches(labels) for requirement in self.requirements)

    def equalities(self) -> list[tuple[str, str]]:
        """The keys that must have one exact value, which an index can look up."""
        return [
            (requirement.key, min(requirement.values))
            for requirement in self.requirements
            if requirement.operator is Operator.IN and len(requirement.values) == 1
        ]

    def __bool__(self) -> bool:
        return bool(self.requirements)

    def __str__(self) -> str:
        return ",".join(map(str, _by_key(self.requirements)))


def parse_labels(text: str) -> Selector:
    """Read a `labelSelector` parameter."""
    return Selector(_by_key(map(_checked, _label_terms(text))) if text.strip(_BLANKS) else ())


def parse_fields(text: str) -> Selector:
    """Read a `fieldSelector` parameter. Whether a resource has these fields is the caller's question."""
    requirements = []
    for term in _FIELD_TERMS.findall(text):
        if not (found := _FIELD_TERM.fullmatch(term)):
            raise BadRequest(
                f"invalid field selector {show(term)}: expected field=value or field!=value, "
                "with a backslash before each '\\', ',' and '=' in the value and nowhere else"
            )
        key, sign, value = found.groups()
        if key or value:
            requirements.append(Requirement(key, _SIGNS[sign], frozenset({_ESCAPE.sub(r"\1", value)}), sign))
    return Selector(_by_key(requirements))


def from_labels(labels: Mapping[str, str]) -> Selector:
    """Select whatever has all of these labels, as a Service does."""
    return Selector(tuple(Requirement(key, Operator.IN, frozenset({labels[key]}), "=") for key in sorted(labels)))


def from_label_selector(obj: Object) -> Selector:
    """Read a `metav1.LabelSelector`."""
    requirements = list(from_labels(obj.get("matchLabels") or {}).requirements)
    for expression in obj.get("matchExpressions") or ():
        key, operator = expression.get("key", ""), expression.get("operator", "")
        values = frozenset(expression.get("values") or ())
        if operator not in (Operator.IN, Operator.NOT_IN, Operator.EXISTS, Operator.DOES_NOT_EXIST):
            raise _invalid(f"the operator {show(operator)} must be In, NotIn, Exists or DoesNotExist")
        if bool(values) != (operator in (Operator.IN, Operator.NOT_IN)):
            raise _invalid(f"the operator {operator} {'takes no values' if values else 'needs at least one value'}")
        requirements.append(Requirement(key, Operator(operator), values))
    return Selector(_by_key(map(_checked, requirements)))


def _label_terms(text: str) -> Iterator[Requirement]:
    position = 0
    while term := _LABEL_TERM.match(text, position):
        if term["absent"]:
            yield Requirement(term["absent"], Operator.DOES_NOT_EXIST)
        elif term["sign"]:
            yield Requirement(term["key"], _SIGNS[term["sign"]], frozenset({term["value"]}), term["sign"])
        elif term["word"]:
            values = frozenset(value.strip(_BLANKS) for value in term["values"].split(","))
            yield Requirement(term["key"], _WORDS[term["word"]], values)
        else:
            yield Requirement(term["key"], Operator.EXISTS)
        if not term["comma"]:
            return
        position = term.end()
    raise _invalid(
        f"unable to parse {show(text[position:])} at position {position}: "
        "expected key, !key, key=value, key!=value, key>1, key<1, key in (a,b) or key notin (a,b)"
    )


def _checked(requirement: Requirement) -> Requirement:
    if fault := syntax.qualified_name(requirement.key):
        raise _invalid(f"in the key {show(requirement.key)}, {fault}")
    for value in sorted(requirement.values):
        if fault := syntax.label_value(value):
            raise _invalid(f"in the value {show(value)}, {fault}")
        if requirement.operator in (Operator.GREATER_THAN, Operator.LESS_THAN) and _integer(value) is None:
            raise _invalid(f"the value {show(value)} must be an integer, to be compared")
    return requirement


def _by_key(requirements: Iterable[Requirement]) -> tuple[Requirement, ...]:
    return tuple(sorted(requirements, key=lambda requirement: requirement.key))


def _integer(text: str) -> int | None:
    if (found := _INTEGER.fullmatch(text)) and -(2**63) <= (number := int(found[1] + found[2])) < 2**63:
        return number
    return None


def _invalid(why: str) -> BadRequest:
    return BadRequest(f"invalid label selector: {why}")
