"""Event in the core group, the form in which the events of both APIs are stored."""

from dataclasses import replace

from resources.kinds.kind import Kind
from resources.machinery import field, syntax
from resources.machinery.field import Path
from resources.machinery.meta import Object, dig
from resources.machinery.names import EVENTS
from resources.machinery.validation import Errors, validate_syntax
from resources.registry.columns import NAME, Column, since
from resources.registry.strategy import Options, Strategy, reads

REFERENCE_FIELDS = ("kind", "namespace", "name", "uid", "apiVersion", "resourceVersion", "fieldPath")
_LONGEST = {"reportingInstance": 128, "action": 128, "reason": 128, "message": 1024}


def validate_event(event: Object, reporter: Path) -> Errors:
    """An event with an `eventTime` is held to more. `reporter` is this API's name for `reportingComponent`."""
    namespace, subject_namespace = event["metadata"].get("namespace"), dig(event, "involvedObject", "namespace")
    if event.get("eventTime"):
        misplaced = not subject_namespace and namespace not in ("default", "kube-system")
        yield from _validate_report(event, reporter)
    else:
        misplaced = namespace != (subject_namespace or "default")
    if misplaced:
        detail = "must be the event's own namespace; events about cluster-scoped objects go in default"
        yield field.invalid(Path("involvedObject.namespace"), subject_namespace or "", detail)


def _validate_report(event: Object, reporter: Path) -> Errors:
    for name in ("reportingComponent", "reportingInstance", "action", "reason"):
        if not event.get(name):
            yield field.required(reporter if name == "reportingComponent" else Path(name))
    yield from validate_syntax(syntax.qualified_name, event.get("reportingComponent", ""), reporter)
    for name, longest in _LONGEST.items():
        if len(event.get(name, "").encode()) > longest:
            yield field.invalid(Path(name), field.OMITTED, f"must be no more than {longest} bytes")


def _component(event: Object) -> str:
    return dig(event, "source", "component") or event.get("reportingComponent") or ""


class EventStrategy(Strategy):
    options = Options(namespaced=True, allow_create_on_update=True, garbage_collected=False)
    selectable_fields = {
        **{f"involvedObject.{name}": reads(f"involvedObject.{name}") for name in REFERENCE_FIELDS},
        **{name: reads(name) for name in ("reason", "reportingComponent", "type")},
        "source": _component,
    }
    indexed_fields = ("involvedObject.uid", "involvedObject.name")

    def check_name(self, name: str) -> str | None:
        """Clients name an event after its subject, whose name may be of any form."""
        return None

    def validate(self, obj: Object) -> Errors:
        return validate_event(obj, Path("reportingComponent"))


def _first_seen(event: Object) -> str | None:
    return event.get("firstTimestamp") or event.get("eventTime")


def last_seen(event: Object) -> str:
    """The timestamp of when it last happened, or "" if it does not say."""
    if "series" in event:
        return event["series"].get("lastObservedTime") or ""
    return event.get("lastTimestamp") or _first_seen(event) or ""


def _count(event: Object) -> int:
    count: int = event["series"].get("count", 0) if "series" in event else event.get("count", 1)
    return count


def _subject(event: Object) -> str:
    kind, name = ((dig(event, "involvedObject", key) or "") for key in ("kind", "name"))
    return f"{kind.lower()}/{name}" if name else kind.lower()


def _source(event: Object) -> str:
    instance = dig(event, "source", "host") or event.get("reportingInstance")
    return f"{_component(event)}, {instance}" if instance else _component(event)


LAST_SEEN = Column("Last Seen", lambda event: since(last_seen(event)), "How long ago it last happened.")
COLUMNS = (
    LAST_SEEN,
    Column("Type", reads("type"), "Normal or Warning."),
    Column("Reason", reads("reason"), "Why it happened, in one word."),
    Column("Object", _subject, "What it is about."),
    Column("Subobject", reads("involvedObject.fieldPath"), "Which part of that object.", priority=1),
    Column("Source", _source, "What reported it.", priority=1),
    Column("Message", lambda event: event.get("message", "").strip(), "What happened."),
    Column("First Seen", lambda event: since(_first_seen(event)), "How long ago it first happened.", priority=1),
    Column("Count", _count, "How many times it happened.", priority=1),
    replace(NAME, priority=1),
)

KINDS = [Kind(EVENTS, EventStrategy(), COLUMNS)]
