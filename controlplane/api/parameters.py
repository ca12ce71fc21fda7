"""Reads the options of a verb from the query string."""

import re
from collections.abc import Mapping
from urllib.parse import parse_qs

from resources.machinery.duration import parse_duration
from resources.machinery.errors import BadRequest
from resources.machinery.field import show
from resources.machinery.selectors import parse_fields, parse_labels
from resources.registry.options import DeleteOptions, ListOptions, WriteOptions

_INTEGER = re.compile(r"[-+]?[0-9]{1,19}")
_NO_WRITE_OPTIONS = WriteOptions()


class Parameters:
    def __init__(self, query_string: str) -> None:
        self._values: Mapping[str, list[str]] = parse_qs(query_string, keep_blank_values=True) if query_string else {}

    def text(self, name: str) -> str:
        return self._values.get(name, ("",))[0]

    def texts(self, name: str) -> tuple[str, ...]:
        return tuple(self._values.get(name, ()))

    def flag(self, name: str) -> bool | None:
        """Any value but these two means true, even an empty one."""
        return self.text(name).lower() not in ("0", "false") if name in self._values else None

    def integer(self, name: str) -> int | None:
        if name not in self._values:
            return None
        if not _INTEGER.fullmatch(text := self.text(name)) or not -(2**63) <= int(text) < 2**63:
            raise BadRequest(f"the parameter {name} must be a whole number, not {show(text)}")
        return int(text)

    def timeout(self) -> float | None:
        if not (text := self.text("timeout")):
            return None
        try:
            seconds = parse_duration(text)
        except ValueError as error:
            raise BadRequest(f"the parameter timeout {error}, not {show(text)}") from None
        return seconds if seconds > 0 else None

    def write_options(self) -> WriteOptions:
        if not self._values:
            return _NO_WRITE_OPTIONS
        return WriteOptions(
            dry_run=self.texts("dryRun"),
            field_manager=self.text("fieldManager"),
            field_validation=self.text("fieldValidation"),
            force=self.flag("force"),
        )

    def delete_options(self) -> DeleteOptions:
        return DeleteOptions(
            dry_run=self.texts("dryRun"),
            grace_period_seconds=self.integer("gracePeriodSeconds"),
            propagation_policy=self._optional("propagationPolicy"),
            orphan_dependents=self.flag("orphanDependents"),
            uid=self._optional("uid"),
            resource_version=self._optional("resourceVersion"),
        )

    def list_options(self) -> ListOptions:
        return ListOptions(
            labels=parse_labels(self.text("labelSelector")),
            fields=parse_fields(self.text("fieldSelector")),
            resource_version=self.text("resourceVersion"),
            resource_version_match=self.text("resourceVersionMatch"),
            limit=self.integer("limit") or 0,
            continue_token=self.text("continue"),
            watch=bool(self.flag("watch")),
            allow_watch_bookmarks=bool(self.flag("allowWatchBookmarks")),
            send_initial_events=self.flag("sendInitialEvents"),
            timeout_seconds=self.integer("timeoutSeconds"),
        )

    def _optional(self, name: str) -> str | None:
        return self.text(name) if name in self._values else None
