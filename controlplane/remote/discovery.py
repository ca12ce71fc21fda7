"""Finds the resource that serves a kind, or that a person means by a name."""

from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import quote

from controlplane.remote.transport import ApiError, Transport


class ApiResource(NamedTuple):
    api_version: str
    kind: str
    plural: str
    singular: str
    short_names: tuple[str, ...]
    namespaced: bool

    @property
    def group(self) -> str:
        return self.api_version.rpartition("/")[0]

    def path(self, namespace: str | None, name: str | None = None, subresource: str | None = None) -> str:
        """With no namespace, the path for all of them."""
        if name == "":
            raise ValueError(f"the name of a {self.kind} must not be empty")
        scope = ("namespaces", namespace) if self.namespaced and namespace else ()
        segments = (quote(each, safe="") for each in (*scope, self.plural, name, subresource) if each)
        return "/".join((_root(self.api_version), *segments))


def _root(api_version: str) -> str:
    return f"/{'apis' if '/' in api_version else 'api'}/{quote(api_version)}"


class Discovery:
    def __init__(self, transport: Transport) -> None:
        self._transport = transport
        self._kinds: dict[tuple[str, str], ApiResource] = {}

    def forget(self) -> None:
        self._kinds = {}

    def of_kind(self, api_version: str, kind: str) -> ApiResource:
        """A miss is never remembered: the kind may be defined at any moment."""
        if found := self._kinds.get((api_version, kind)):
            return found
        served = {(api_version, each.kind): each for each in self._resources(api_version)}
        self._kinds.update(served)
        if found := served.get((api_version, kind)):
            return found
        raise ApiError.of(404, "NotFound", f"the server has no kind {kind!r} in {api_version!r}")

    def named(self, text: str) -> ApiResource:
        """As kubectl reads `pods`, `pod`, `Pod`, `po`, `deploy.apps` or `deployments.v1.apps`."""
        name, _, qualifier = text.lower().partition(".")
        by_short_name = None
        for api_version in self._api_versions():
            group, _, version = api_version.rpartition("/")
            if qualifier == f"{version}.{group}" or f"{group}.".startswith(f"{qualifier}.") or not qualifier:
                for resource in self._resources(api_version):
                    if name in (resource.plural, resource.singular, resource.kind.lower()):
                        return resource
                    if name in resource.short_names:
                        by_short_name = by_short_name or resource
        if by_short_name:
            return by_short_name
        raise ApiError.of(404, "NotFound", f"the server has no resource type {text!r}")

    def _api_versions(self) -> Iterator[str]:
        """In the server's order of preference."""
        yield "v1"
        for group in self._transport.request("GET", "/apis")["groups"]:
            yield from dict.fromkeys(each["groupVersion"] for each in (group["preferredVersion"], *group["versions"]))

    def _resources(self, api_version: str) -> list[ApiResource]:
        try:
            listed = self._transport.request("GET", _root(api_version)).get("resources") or ()
        except ApiError as error:
            if error.code != 404:
                raise
            return []
        return [
            ApiResource(
                api_version,
                each["kind"],
                each["name"],
                each.get("singularName") or each["kind"].lower(),
                tuple(each.get("shortNames", ())),
                each["namespaced"],
            )
            for each in listed
            if "/" not in each["name"]
        ]
