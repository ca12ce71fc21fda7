"""Whether some rules allow all that others do.

A rule stands for every combination of its verbs, groups, resources and names, which can be billions. So each value
becomes the set of held rules that grant it, as the bits of a number. Values with equal sets count once, and a
combination is covered if its sets share a rule.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from operator import and_

from resources.kinds.rbac.rules import ALL, Rule, spellings
from resources.machinery.meta import Object

MOST_STEPS = 1_000_000
_RULES_PER_STEP = 256  # A step on wider sets counts as several, which bounds memory as well as time.

_Entry = tuple[str, str | None]  # a field of Rule, and one of its values; None stands for every name


class TooIntricate(Exception):
    """The comparison would take more than MOST_STEPS."""


def uncovered(held: Iterable[Object], wanted: Iterable[Object]) -> Iterator[Object]:
    """The wanted rules that allow something which the held ones do not. Raises TooIntricate."""
    holdings = _Holdings(set(map(Rule.of, held)))
    return (rule for rule in wanted if not holdings.cover(Rule.of(rule)))


class _Holdings:
    def __init__(self, rules: set[Rule]) -> None:
        self._rules = rules
        self._steps_left = MOST_STEPS // (1 + len(rules) // _RULES_PER_STEP)
        self._positions: dict[_Entry, list[int]] = defaultdict(list)
        self._sets: dict[_Entry, int] = {}
        self._url_prefixes = {prefix for rule in rules for prefix in rule.url_prefixes}
        for position, rule in enumerate(rules):
            for part, values in rule._asdict().items():
                for value in values or ((None,) if part == "names" else ()):
                    self._positions[part, value].append(position)

    def cover(self, rule: Rule) -> bool:
        if rule in self._rules:
            return True
        verbs = {self._granting("verbs", verb, ALL) for verb in rule.verbs}
        groups = {self._granting("groups", group, ALL) for group in rule.groups}
        resources = {self._granting("resources", *spellings(*name.partition("/")[::2])) for name in rule.resources}
        names = {self._granting("names", name, None) for name in rule.names or (None,)}
        urls = set(map(self._granting_url, rule.urls))
        return self._always_meet((verbs, groups, resources, names)) and self._always_meet((verbs, urls))

    def _granting(self, part: str, *values: str | None) -> int:
        self._spend(1)
        found = 0
        for value in values:
            if positions := self._positions.get(entry := (part, value)):
                if entry not in self._sets:
                    self._spend(len(positions))
                    self._sets[entry] = sum(1 << position for position in positions)
                found |= self._sets[entry]
        return found

    def _granting_url(self, url: str) -> int:
        self._spend(len(self._url_prefixes))
        return self._granting("urls", url) | self._granting("url_prefixes", *filter(url.startswith, self._url_prefixes))

    def _always_meet(self, choices: Sequence[set[int]]) -> bool:
        """Whether one set from each of the choices share a rule, however they are chosen."""
        if not all(choices):
            return True
        undecided = {-1}
        for position, sets in enumerate(choices):
            # These rules grant all that is still to be chosen, so they settle a combination.
            settling = reduce(and_, (each for later in choices[position:] for each in later))
            undecided = {shared for shared in undecided if not shared & settling}
            self._spend(len(undecided) * len(sets))
            undecided = {shared & each for shared in undecided for each in sets}
            if 0 in undecided:
                return False
        return True

    def _spend(self, steps: int) -> None:
        self._steps_left -= steps
        if self._steps_left < 0:
            raise TooIntricate
