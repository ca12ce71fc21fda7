"""Typed errors. Each knows the `Status` that a client receives for it."""

from collections.abc import Iterable
from itertools import islice
from typing import Any

from resources.machinery.field import FieldError, show
from resources.machinery.meta import Object
from resources.machinery.names import GroupVersionKind, GroupVersionResource

MOST_CAUSES = 1000


def about(subject: GroupVersionResource | GroupVersionKind, name: str = "", **more: Any) -> Object:
    """The `details` of a Status, which leave out what is empty."""
    group, _, kind = subject
    return {key: value for key, value in {"name": name, "group": group, "kind": kind, **more}.items() if value}


def success(details: Object | None = None, code: int | None = None) -> Object:
    status = {"kind": "Status", "apiVersion": "v1", "metadata": {}, "status": "Success"}
    return status | {key: value for key, value in {"details": details, "code": code}.items() if value}


class StatusError(Exception):
    code = 500
    reason = ""

    def __init__(self, message: str, details: Object | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.details = details

    @property
    def status(self) -> Object:
        status: Object = {"kind": "Status", "apiVersion": "v1", "metadata": {}, "status": "Failure"}
        status["message"] = self.message
        if self.reason:
            status["reason"] = self.reason
        if self.details is not None:
            status["details"] = self.details
        return status | {"code": self.code}


class BadRequest(StatusError):
    code, reason = 400, "BadRequest"


class Unauthorized(StatusError):
    code, reason = 401, "Unauthorized"


class Forbidden(StatusError):
    code, reason = 403, "Forbidden"

    @classmethod
    def of(cls, resource: GroupVersionResource, name: str, why: str, causes: Iterable[Object] = ()) -> "Forbidden":
        subject = f"{resource.group_resource} {show(name)}" if name else resource.group_resource
        return cls(f"{subject} is forbidden: {why}", about(resource, name, causes=list(causes)))


class NotFound(StatusError):
    code, reason = 404, "NotFound"

    @classmethod
    def of(cls, resource: GroupVersionResource, name: str) -> "NotFound":
        return cls(f"{resource.group_resource} {show(name)} not found", about(resource, name))

    @classmethod
    def route(cls) -> "NotFound":
        return cls("the server could not find the requested resource", {})


class MethodNotAllowed(StatusError):
    code, reason = 405, "MethodNotAllowed"


class NotAcceptable(StatusError):
    code, reason = 406, "NotAcceptable"


class AlreadyExists(StatusError):
    code, reason = 409, "AlreadyExists"

    @classmethod
    def of(cls, resource: GroupVersionResource, name: str, terminating: bool = False) -> "AlreadyExists":
        prefix = "object is being deleted: " if terminating else ""
        return cls(f"{prefix}{resource.group_resource} {show(name)} already exists", about(resource, name))


class Conflict(StatusError):
    code, reason = 409, "Conflict"

    @classmethod
    def of(cls, subject: GroupVersionResource | GroupVersionKind, name: str, why: str) -> "Conflict":
        group, _, noun = subject
        qualified = f"{noun}.{group}" if group else noun
        return cls(f"Operation cannot be fulfilled on {qualified} {show(name)}: {why}", about(subject, name))


class Expired(StatusError):
    code, reason = 410, "Expired"


class RequestEntityTooLarge(StatusError):
    code, reason = 413, "RequestEntityTooLarge"


class UnsupportedMediaType(StatusError):
    code, reason = 415, "UnsupportedMediaType"


class Invalid(StatusError):
    code, reason = 422, "Invalid"

    @classmethod
    def of(cls, kind: GroupVersionKind | GroupVersionResource, name: str, errors: Iterable[FieldError]) -> "Invalid":
        distinct = list(dict.fromkeys(islice(errors, MOST_CAUSES)))
        listed = str(distinct[0]) if len(distinct) == 1 else f"[{', '.join(map(str, distinct))}]"
        causes = [{"reason": error.reason, "message": error.message, "field": str(error.path)} for error in distinct]
        group, _, noun = kind
        qualified = f"{noun}.{group}" if group else noun
        return cls(f"{qualified} {show(name)} is invalid: {listed}", about(kind, name, causes=causes))


class TooManyRequests(StatusError):
    code, reason = 429, "TooManyRequests"


class InternalError(StatusError):
    code, reason = 500, "InternalError"

    @classmethod
    def of(cls, why: str) -> "InternalError":
        return cls(f"Internal error occurred: {why}", {"causes": [{"message": why}]})


class ServiceUnavailable(StatusError):
    code, reason = 503, "ServiceUnavailable"


class Timeout(StatusError):
    code, reason = 504, "Timeout"

    @classmethod
    def of_request(cls) -> "Timeout":
        return cls("Timeout: the request did not complete within the time that it allowed", {})


def raise_if_invalid(kind: GroupVersionKind, name: str, errors: Iterable[FieldError]) -> None:
    if found := list(islice(errors, MOST_CAUSES)):
        raise Invalid.of(kind, name, found)
