"""The options of each verb, and their validation."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum

from resources.deletion.propagation import Propagation as Propagation
from resources.machinery import field
from resources.machinery.errors import BadRequest, raise_if_invalid
from resources.machinery.field import FieldError, Path
from resources.machinery.gates import FeatureGates, Gate
from resources.machinery.meta import Object
from resources.machinery.names import GroupVersionKind
from resources.machinery.selectors import Selector
from resources.machinery.validation import validate_one_of


class PatchType(StrEnum):
    JSON = "application/json-patch+json"
    MERGE = "application/merge-patch+json"
    STRATEGIC = "application/strategic-merge-patch+json"
    APPLY = "application/apply-patch+yaml"


def _refuse_invalid(kind: str, errors: Iterator[FieldError]) -> None:
    raise_if_invalid(GroupVersionKind("meta.k8s.io", "v1", kind), "", errors)


def _validate_dry_run(gates: FeatureGates, values: tuple[str, ...]) -> Iterator[FieldError]:
    if values and not gates.enabled(Gate.DRY_RUN):
        raise BadRequest("dry runs are switched off on this server by the feature gate DryRun")
    if set(values) - {"All"}:
        yield field.not_supported(Path("dryRun"), values, ["All"])


@dataclass(frozen=True, kw_only=True, slots=True)
class WriteOptions:
    """CreateOptions, UpdateOptions and PatchOptions."""

    dry_run: tuple[str, ...] = ()
    field_manager: str = ""
    field_validation: str = ""
    force: bool | None = None
    force_own: bool = False  # An apply takes over what its own manager set by an update. No request can ask for it.
    predecessor: str = ""  # An apply inherits the fields of this manager. No request can ask for that either.

    def validate(self, gates: FeatureGates, kind: str, patch_type: PatchType | None = None) -> None:
        _refuse_invalid(kind, self._errors(gates, patch_type))

    def _errors(self, gates: FeatureGates, patch_type: PatchType | None) -> Iterator[FieldError]:
        yield from _validate_dry_run(gates, self.dry_run)
        if self.field_validation:
            yield from validate_one_of(self.field_validation, ("Ignore", "Strict", "Warn"), Path("fieldValidation"))
        if len(self.field_manager.encode()) > 128:
            yield field.too_long(Path("fieldManager"), 128)
        if not self.field_manager.isprintable():
            yield field.invalid(Path("fieldManager"), self.field_manager, "must hold only printable characters")
        if patch_type is PatchType.APPLY:
            if not self.field_manager:
                yield field.required(Path("fieldManager"), "an apply must name its manager")
        elif patch_type and self.force is not None:
            yield field.forbidden(Path("force"), "only an apply can be forced")


@dataclass(frozen=True, kw_only=True, slots=True)
class DeleteOptions:
    dry_run: tuple[str, ...] = ()
    grace_period_seconds: int | None = None
    propagation_policy: str | None = None
    orphan_dependents: bool | None = None
    uid: str | None = None  # a precondition
    resource_version: str | None = None  # a precondition

    @classmethod
    def from_body(cls, body: Object) -> "DeleteOptions":
        """From a DeleteOptions object in normal form."""
        preconditions = body.get("preconditions", {})
        return cls(
            dry_run=tuple(body.get("dryRun", ())),
            grace_period_seconds=body.get("gracePeriodSeconds"),
            propagation_policy=body.get("propagationPolicy"),
            orphan_dependents=body.get("orphanDependents"),
            uid=preconditions.get("uid"),
            resource_version=preconditions.get("resourceVersion"),
        )

    def validate(self, gates: FeatureGates) -> None:
        _refuse_invalid("DeleteOptions", self._errors(gates))

    def _errors(self, gates: FeatureGates) -> Iterator[FieldError]:
        yield from _validate_dry_run(gates, self.dry_run)
        if self.propagation_policy is not None:
            path = Path("propagationPolicy")
            if self.orphan_dependents is not None:
                yield field.invalid(path, self.propagation_policy, "cannot be set together with orphanDependents")
            yield from validate_one_of(self.propagation_policy, tuple(Propagation), path)


@dataclass(frozen=True, kw_only=True, slots=True)
class ListOptions:
    labels: Selector = Selector()  # noqa: RUF009 (frozen)
    fields: Selector = Selector()  # noqa: RUF009
    resource_version: str = ""
    resource_version_match: str = ""
    limit: int = 0
    continue_token: str = ""
    watch: bool = False
    allow_watch_bookmarks: bool = False
    send_initial_events: bool | None = None
    timeout_seconds: int | None = None

    def validate(self) -> None:
        _refuse_invalid("ListOptions", self._watch_errors() if self.watch else self._list_errors())

    def _list_errors(self) -> Iterator[FieldError]:
        path, match = Path("resourceVersionMatch"), self.resource_version_match
        if match:
            if not self.resource_version:
                yield field.forbidden(path, "needs a resourceVersion")
            if self.continue_token:
                yield field.forbidden(path, "cannot be used with continue")
            yield from validate_one_of(match, ("Exact", "NotOlderThan"), path)
            if match == "Exact" and self.resource_version == "0":
                yield field.forbidden(path, 'Exact cannot be used with resourceVersion "0"')
        if self.send_initial_events is not None:
            yield field.forbidden(Path("sendInitialEvents"), "only a watch can send initial events")

    def _watch_errors(self) -> Iterator[FieldError]:
        path, match = Path("resourceVersionMatch"), self.resource_version_match
        if self.send_initial_events is not None and match != "NotOlderThan":
            yield field.forbidden(path, "must be NotOlderThan when sendInitialEvents is given")
        if match:
            if self.send_initial_events is None:
                yield field.forbidden(path, "a watch takes it only together with sendInitialEvents")
            yield from validate_one_of(match, ("NotOlderThan",), path)
            if self.continue_token:
                yield field.forbidden(path, "cannot be used with continue")


def parse_revision(resource_version: str) -> int | None:
    """0 for an empty resourceVersion, and None for one that this server cannot have issued."""
    if not resource_version:
        return 0
    is_number = resource_version.isascii() and resource_version.isdigit() and len(resource_version) <= 20
    # Kubernetes' versions are unsigned, and the database's are signed.
    return min(int(resource_version), 2**63 - 1) if is_number and int(resource_version) < 2**64 else None
