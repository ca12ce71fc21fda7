"""Event in events.k8s.io: the core event under other field names, with stricter rules."""

from dataclasses import replace

from resources.kinds.core.events import COLUMNS, REFERENCE_FIELDS, EventStrategy, validate_event
from resources.kinds.kind import Kind
from resources.machinery import field
from resources.machinery.field import Path
from resources.machinery.meta import Object
from resources.machinery.names import EVENTS, GroupVersionResource
from resources.machinery.validation import Errors, validate_immutable
from resources.registry.columns import Column
from resources.registry.strategy import Strategy, reads

_CORE_NAMES = {
    "regarding": "involvedObject",
    "note": "message",
    "reportingController": "reportingComponent",
    "deprecatedSource": "source",
    "deprecatedFirstTimestamp": "firstTimestamp",
    "deprecatedLastTimestamp": "lastTimestamp",
    "deprecatedCount": "count",
}
_OWN_NAMES = {core: own for own, core in _CORE_NAMES.items()}
_REPORTER = Path("reportingController")
_SUPERSEDED = ("firstTimestamp", "lastTimestamp", "count", "source")
_FIXED = (*_SUPERSEDED, "involvedObject", "reason", "message", "type", "eventTime", "action", "related")


def _as_core(event: Object) -> Object:
    return {_CORE_NAMES.get(name, name): value for name, value in event.items()}


class EventConversion:
    is_remote = False

    def to_storage(self, obj: Object) -> Object:
        return _as_core(obj)

    def from_storage(self, objects: list[Object]) -> list[Object]:
        return [{_OWN_NAMES.get(name, name): value for name, value in event.items()} for event in objects]


def _validate_series(series: Object | None) -> Errors:
    if series is None:
        return
    if (count := series.get("count", 0)) < 2:
        yield field.invalid(Path("series.count"), count, "a series holds at least 2 events")
    if not series.get("lastObservedTime"):
        yield field.required(Path("series.lastObservedTime"))


class StrictEventStrategy(Strategy):
    """Most of its errors name the fields of the core event, as those of Kubernetes do."""

    options = replace(EventStrategy.options, finalizers_need_domain=True)
    selectable_fields = {
        name: reads(name)
        for name in (*(f"regarding.{part}" for part in REFERENCE_FIELDS), "reason", "reportingController", "type")
    }

    def validate(self, obj: Object) -> Errors:
        event = _as_core(obj)
        yield from validate_event(event, _REPORTER)
        yield from _validate_series(event.get("series"))
        if not event.get("eventTime"):
            yield field.required(Path("eventTime"))
        if event.get("type") not in ("Normal", "Warning"):
            yield field.invalid(Path("type"), event.get("type", ""), "must be Normal or Warning")
        for name in _SUPERSEDED:
            if event.get(name):
                yield field.invalid(Path(name), event[name], f"{_OWN_NAMES[name]} cannot be set on a new event")

    def validate_update(self, obj: Object, old: Object) -> Errors:
        event, old_event = _as_core(obj), _as_core(old)
        yield from validate_event(event, _REPORTER)
        if event.get("series") != old_event.get("series"):
            yield from _validate_series(event.get("series"))
        for name in _FIXED:
            yield from validate_immutable(event.get(name), old_event.get(name), Path(name))
        for name in ("reportingController", "reportingInstance"):
            yield from validate_immutable(obj.get(name), old.get(name), Path(name))


def _through_core(column: Column) -> Column:
    return replace(column, cell=lambda event: column.cell(_as_core(event)))


KINDS = [
    Kind(
        GroupVersionResource("events.k8s.io", "v1", "events"),
        StrictEventStrategy(),
        tuple(map(_through_core, COLUMNS)),
        stored_as=EVENTS,
        conversion=EventConversion(),
    )
]
