"""An extension and its tests, which test_corners.py runs in process."""

import base64
import sys
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from typing import Annotated, Literal

import pytest
from pydantic import Field, field_validator

from controlplane.client import system_client
from controlplane.extensions import (
    Context,
    Forbidden,
    GroupVersionResource,
    Immutable,
    Model,
    MutatingPlugin,
    ObjectKey,
    Operation,
    Resource,
    Status,
    TerminalError,
)
from controlplane.testing import ApiError, NotSettled

HERE = sys.modules[__name__]
SECRETS, MAPS = (GroupVersionResource("", "v1", name) for name in ("secrets", "configmaps"))
largest = 100


class Spec(Model):
    size: int = 1
    region: Annotated[Literal["eu", "us"], Immutable] = "eu"
    backups: bool = False
    seed: str = Field(default_factory=lambda: uuid.uuid4().hex)

    @field_validator("size")
    @classmethod
    def small(cls, size):
        assert size <= largest
        return size


class SiteStatus(Status):
    note: str | None = None
    count: int = 0
    seen: datetime | None = None
    tags: Annotated[list[str], Field(max_length=1)] = []


class Site(Resource, group="corners.dev", version="v1"):
    spec: Spec = Field(default_factory=Spec)
    status: SiteStatus

    def usage(self):
        return {"corners.dev/size": self.spec.size}


class OldSpec(Model):
    mb: int = 1
    region: Literal["eu", "us"] = "eu"


class Old(Resource, hub=Site, version="v1alpha1"):
    spec: OldSpec = OldSpec()
    status: SiteStatus

    def to_hub(self):
        return Site(spec=Spec(size=self.spec.mb, region=self.spec.region))

    @classmethod
    def from_hub(cls, hub):
        return cls(spec=OldSpec(mb=hub.spec.size, region=hub.spec.region))


class Child(Resource, group="corners.dev", version="v1"):
    spec: Spec


def work(site, context):
    return None


@Site.reconciler(watches={MAPS: lambda client, change: [ObjectKey(change.key.namespace, "watching")]})
def reconcile(site: Site, context: Context):
    return work(site, context)


@Site.schedule("0 3 * * *", timezone="Asia/Kolkata")
def nightly(site: Site, context: Context) -> None:
    pass


@Site.action
def log_in(site: Site, context: Context) -> None:
    raise Forbidden(f"refused {base64.b64decode(context.client.get(SECRETS, 's')['data']['url']).decode()}")


@Site.action
def bump(site: Site, context: Context, overtaken: bool = False) -> None:
    if overtaken:
        context.client.patch(Site, site.key, {"status": {"count": 50}}, subresource="status")
    time.sleep(0.05)
    site.status.count += 1


class ForceBackups(MutatingPlugin):
    operations, resources = {Operation.CREATE}, {Site.resource}

    def admit(self, attributes):
        if attributes.name == "forced":
            attributes.object["spec"]["backups"] = True


PLUGINS = [ForceBackups]
SECRET = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "s"}, "stringData": {"url": "db://u:hunter22@h/d"}}


def test_a_write_in_another_version_keeps_the_fields_that_it_lacks(controlplane):
    client = controlplane.client
    made = client.create(Site(name="a", spec=Spec(backups=True)))

    client.patch(Old, "a", {"metadata": {"labels": {"a": "b"}}})
    client.patch(Old, "a", {"status": {"note": "n"}}, subresource="status")
    kept = client.get(Site, "a")
    assert (kept.spec.model_dump(), kept.metadata.generation, kept.metadata.annotations) == (
        made.spec.model_dump(),
        1,
        {},
    )

    client.patch(Old, "a", {"spec": {"mb": 2}})
    assert client.get(Site, "a").spec.model_dump() == made.spec.model_dump() | {"size": 2}
    client.patch(Old, "a", {"metadata": {"annotations": None}})
    reset = client.get(Site, "a")
    assert (reset.spec.backups, reset.metadata.generation) == (False, 3)


def test_the_hubs_rules_and_plugins_hold_in_another_version(controlplane):
    controlplane.client.create(Old(name="forced"))

    assert controlplane.client.get(Site, "forced").spec.backups
    with pytest.raises(ApiError, match="immutable"):
        controlplane.client.patch(Old, "forced", {"spec": {"region": "us"}})
    for text, code in (('{"spec": {"backups": 5}}', 422), ("[", 400)):
        annotations = {"controlplane.internal/hub-fields": text}
        with pytest.raises(ApiError) as refused:
            controlplane.client.patch(Old, "forced", {"metadata": {"annotations": annotations}})
        assert refused.value.code == code


def test_objects_of_a_later_release_are_not_read_as_defaults(controlplane):
    client, later = controlplane.client, {"name": "v2", "served": True, "storage": True}
    later["schema"] = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    changes = [{"op": "replace", "path": "/spec/versions/0/storage", "value": False}]
    changes.append({"op": "add", "path": "/spec/versions/-", "value": later})
    client.patch("apiextensions.k8s.io/v1", "CustomResourceDefinition", "sites.corners.dev", changes, type="json")

    with pytest.raises(ApiError, match="no class for"):
        client.create(Site(name="a"))


def test_a_reconciler_that_waits_keeps_what_it_owns_and_a_typed_dependent_settles(controlplane, monkeypatch):
    def own(site, context):
        return 30 if site.metadata.labels else context.own(Child(name="c", spec=Spec())) and None

    monkeypatch.setattr(HERE, "work", own)
    controlplane.client.create(Site(name="a"))
    controlplane.settle(10)
    controlplane.client.patch(Site, "a", {"metadata": {"labels": {"wait": "yes"}}})
    controlplane.settle()

    child = controlplane.client.get(Child, "c")
    assert (child.metadata.generation, len(child.spec.seed)) == (1, 32)


def test_an_object_that_a_stricter_class_refuses_can_be_mended_under_a_quota(controlplane, monkeypatch):
    client, hard = controlplane.client, {"corners.dev/size": "50"}
    client.create({"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "q"}, "spec": {"hard": hard}})
    controlplane.settle()
    client.create(Site(name="a", spec=Spec(size=9)))
    controlplane.settle()
    monkeypatch.setattr(HERE, "largest", 5)

    client.patch("corners.dev/v1", "Site", "a", {"metadata": {"labels": {"a": "b"}}})
    client.patch(Site, "a", {"spec": {"size": 4}})
    controlplane.settle()

    assert client.get("v1", "ResourceQuota", "q")["status"]["used"] == {"corners.dev/size": "4"}


def test_no_way_of_reading_a_secret_lets_an_error_quote_it(controlplane, monkeypatch):
    def fail(site, context):
        system_client().get(SECRETS, ObjectKey(site.metadata.namespace, "s"))
        raise TerminalError("bad password hunter22")

    monkeypatch.setattr(HERE, "work", fail)
    controlplane.client.create(SECRET)
    controlplane.client.create(Site(name="a"))
    controlplane.settle()

    assert controlplane.client.get(Site, "a").status.condition("Ready").message == "bad password [withheld]"
    with pytest.raises(ApiError, match=r"refused \[withheld\]$"):
        controlplane.client.action(Site, "a", "log-in")


def test_a_watch_wakes_the_reconciler(controlplane, monkeypatch):
    seen = []
    monkeypatch.setattr(HERE, "work", lambda site, context: seen.append(site.metadata.name))
    controlplane.client.create(Site(name="watching"))
    controlplane.settle()
    seen.clear()

    controlplane.client.create({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}})
    controlplane.settle()

    assert seen == ["watching"]


def test_a_schedule_keeps_its_time_zone():
    times = Site.declaration.schedules["nightly"].times

    assert times.after(datetime(2030, 1, 1, tzinfo=UTC)) == datetime(2030, 1, 1, 21, 30, tzinfo=UTC)


def test_actions_that_overlap_lose_no_write_in_silence(controlplane):
    client = controlplane.client
    client.create(Site(name="a"))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: client.action(Site, "a", "bump"), range(4)))

    assert client.get(Site, "a").status.count == 4
    with pytest.raises(ApiError, match=r"409 .* has run.*status\.count"):
        client.action(Site, "a", "bump", {"overtaken": True})


def test_a_status_that_cannot_be_stored_makes_the_object_unready(controlplane, monkeypatch):
    def spoil(site, context):
        if site.metadata.name == "naive":
            site.status.seen = datetime(2030, 1, 1)
        site.status.tags.extend("ab")

    monkeypatch.setattr(HERE, "work", spoil)
    for name in ("naive", "long"):
        controlplane.client.create(Site(name=name))
    with pytest.raises(NotSettled):
        controlplane.settle()

    long, naive = (each.status.condition("Ready") for each in controlplane.client.list(Site))
    assert (
        (long.status, "status.tags" in long.message) == (naive.status, "time zone" in naive.message) == ("False", True)
    )
