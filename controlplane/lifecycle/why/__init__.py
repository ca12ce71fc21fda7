"""Why an object is still there: a tree that ends in root causes, each with what would release it.

`causes` says what holds one object. This follows them from object to object, within limits that keep the answer short.
"""

from collections import Counter
from collections.abc import Iterator
from itertools import islice

from controlplane.lifecycle.targets import Target
from controlplane.lifecycle.why import commands
from controlplane.lifecycle.why.causes import causes_of
from controlplane.lifecycle.why.inquiry import Cause, Inquiry, Release, Subject, counted
from resources.kinds.protection import is_protected
from resources.machinery import meta
from resources.machinery.meta import Object
from resources.registry.context import Context

MOST_LISTED = 5  # objects under one cause
MOST_CAUSES = 20  # of one object
MOST_OBJECTS = 60  # beyond which each cause lists only one
DEEPEST = 8  # objects in a chain, after which its middle is left out
LONGEST_SKIP = 2000


def why(context: Context, target: Target) -> Object:
    context.require(target.access("get"))
    inquiry = Inquiry(context)
    if subject := inquiry.read(target):
        return _Tree(inquiry).of(subject, {})
    look_back = Release("If it was deleted lately, its history says by whom.", commands.own("history", target))
    return _node("Gone", "does not exist", look_back, object=target.reference)


def _node(reason: str, message: str, release: Release | None = None, **more: object) -> Object:
    leaf = {"release": release._asdict()} if release else {}
    return {"reason": reason, "message": message, **leaf, "causes": [], **more}


def _state(subject: Subject) -> tuple[str, str]:
    if meta.is_terminating(subject.object):
        return "Terminating", "is being deleted"
    return "Present", "is protected" if is_protected(subject.object) else "is not being deleted"


class _Tree:
    """`above` has, for each object on the way down, the cause through which that way led."""

    def __init__(self, inquiry: Inquiry) -> None:
        self._inquiry = inquiry
        self._shown: set[str] = set()
        self._skips_left = LONGEST_SKIP

    def of(self, subject: Subject, above: dict[str, Cause]) -> Object:
        target, uid = subject.target, subject.uid
        if uid in above:
            return _node(
                "Cycle", "closes a cycle: each waits for the next", above[uid].release, object=target.reference
            )
        if uid in self._shown:
            return _node("Repeated", "is explained above", _ask_about(target), object=target.reference)
        self._shown.add(uid)
        causes = causes_of(self._inquiry, subject)
        below = [self._cause(subject, cause, above) for cause in islice(causes, MOST_CAUSES)]
        if next(causes, None):
            below.append(_node("More", "and more", Release("Release those above, and ask again.")))
        return _node(*_state(subject), object=target.reference, causes=below)

    def _cause(self, subject: Subject, cause: Cause, above: dict[str, Cause]) -> Object:
        below = list(self._awaited(subject, cause, above | {subject.uid: cause}))
        if not below:
            return _node(cause.reason, cause.message, cause.release)
        return _node(cause.reason, cause.message, causes=below)

    def _awaited(self, subject: Subject, cause: Cause, above: dict[str, Cause]) -> Iterator[Object]:
        readable, hidden = self._inquiry.survey(cause.waits_for)
        listed = 0
        for target in readable[:MOST_LISTED]:
            if listed and len(self._shown) >= MOST_OBJECTS:
                break
            listed += 1
            if awaited := self._inquiry.read(target):
                yield self.of(awaited, above) if len(above) < DEEPEST else self._end_of_chain(awaited, above)
        if rest := readable[listed:]:
            kinds = Counter(each.resource.storage_name for each in rest).most_common(MOST_LISTED)
            tally = ", ".join(f"{name} ({count})" for name, count in kinds)
            yield _node("More", f"and {len(rest)} more: {tally}", _ask_about(rest[0]), count=len(rest))
        if hidden := hidden + cause.hidden:
            ask = Release("Someone who may read more can ask.", commands.own("why", subject.target))
            yield _node("Hidden", f"{counted(hidden, 'object')} that you may not read", ask, count=hidden)

    def _end_of_chain(self, subject: Subject, above: dict[str, Cause]) -> Object:
        """Goes down without recursion, to the first object that waits for no other."""
        if len(above) > DEEPEST or not self._skips_left:
            target = subject.target
            return _node("More", "is where the chain goes on", _ask_about(target), object=target.reference)
        passed: dict[str, Cause] = {}
        while self._skips_left and not (subject.uid in passed or subject.uid in above):
            self._skips_left -= 1
            if (step := self._step(subject)) is None:
                break
            cause, awaited = step
            passed[subject.uid], subject = cause, awaited
        end = self.of(subject, above | passed)
        message = f"through a chain of {counted(len(passed), 'more object')}"
        return _node("Chain", message, count=len(passed), causes=[end]) if passed else end

    def _step(self, subject: Subject) -> tuple[Cause, Subject] | None:
        for cause in causes_of(self._inquiry, subject):
            for target in self._inquiry.survey(cause.waits_for).readable[:1]:
                if awaited := self._inquiry.read(target):
                    return cause, awaited
        return None


def _ask_about(target: Target) -> Release:
    return Release("Ask about one object to see what holds it.", commands.own("why", target))
