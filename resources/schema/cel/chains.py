"""Regroups long chains of `+` and of `? :`. The library counts each link as a level of nesting, and allows only 32."""

import re
from collections.abc import Callable, Collection

from resources.schema.cel.references import PROSE

LONGEST_CHAIN = 250  # where Kubernetes' own parser stops
_SHORT_CHAIN = 4
_MOST_BRACKETS = 32
_MOST_GROWTH = 8  # conditions are repeated, which chains inside conditions would multiply
_TOKEN = re.compile(rf"{PROSE.pattern}|\d++[eE][-+]\d++|\w++|\.\s*+\?|&&|\|\||[=!<>]=|\s++|.", re.DOTALL)
_LOOSER_THAN_SUMS = frozenset({"||", "&&", "==", "!=", "<", "<=", ">", ">=", "in"})

Tokens = list[str]  # a bracket, with all that it holds, is one token


def balanced(expression: str) -> str:
    """An expression of the same meaning whose chains are balanced trees, or the same one if that cannot be had."""
    levels: list[Tokens] = [[]]
    for token in _TOKEN.findall(expression):
        if token in ("(", "[", "{"):
            levels.append([token])
        elif token in (")", "]", "}") and len(levels) > 1:
            opening, *inner = levels.pop()
            levels[-1].append(opening + _each(inner, {","}, _conditional) + token)
            if len(levels[-1][-1]) > _MOST_GROWTH * len(expression):
                return expression
        else:
            levels[-1].append(" " if token.startswith("//") else token)
        if len(levels) > _MOST_BRACKETS:
            return expression
    return _conditional(levels[0]) if len(levels) == 1 else expression


def _split(tokens: Tokens, separators: Collection[str]) -> tuple[list[Tokens], list[str]]:
    """The parts, and the separator that follows each."""
    parts: list[Tokens] = [[]]
    marks = []
    for token in tokens:
        if token in separators:
            marks.append(token)
            parts.append([])
        else:
            parts[-1].append(token)
    return parts, [*marks, ""]


def _each(tokens: Tokens, separators: Collection[str], regroup: Callable[[Tokens], str]) -> str:
    return "".join(regroup(part) + mark for part, mark in zip(*_split(tokens, separators), strict=True))


def _conditional(tokens: Tokens) -> str:
    parts, marks = _split(tokens, {"?", ":"})
    links = len(parts) // 2
    if links > LONGEST_CHAIN or "".join(marks) != "?:" * links:  # the others belong to a map's entry or an optional
        return _each(tokens, {"?", ":", *_LOOSER_THAN_SUMS}, _sum)
    return _choice([_each(part, _LOOSER_THAN_SUMS, _sum) for part in parts])


def _choice(parts: list[str]) -> str:
    """Conditions and their results in turn, then the last resort. The first half is entered if any of it applies."""
    links = len(parts) // 2
    if links <= _SHORT_CHAIN:
        return "".join(f"{parts[2 * link]}?{parts[2 * link + 1]}:" for link in range(links)) + parts[-1]
    middle = links // 2 * 2
    first = [*parts[: middle - 2], parts[middle - 1]]  # its last condition holds if the others are false
    return f"{'||'.join(parts[:middle:2])}?({_choice(first)}):{_choice(parts[middle:])}"


def _sum(tokens: Tokens) -> str:
    terms, _ = _split(tokens, {"+"})
    if "-" in tokens or len(terms) > LONGEST_CHAIN:  # a difference may underflow, or change its type, if regrouped
        return "".join(tokens)
    return _halves(["".join(term) for term in terms])


def _halves(terms: list[str]) -> str:
    if len(terms) <= _SHORT_CHAIN:
        return "+".join(terms)
    middle = len(terms) // 2
    return f"({_halves(terms[:middle])})+({_halves(terms[middle:])})"
