"""A typed extension whose objects say, in their spec, what its functions do. Each run leaves a line in a file."""

import os
import time
import uuid
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, field_validator, model_validator

from controlplane.extensions import (
    Column,
    Context,
    Forbidden,
    Immutable,
    Model,
    MutatingPlugin,
    Operation,
    Resource,
    Status,
    TerminalError,
    ValidatingPlugin,
)


class StoreSpec(Model):
    storage_gb: Annotated[int, Column("Storage")] = Field(1, gt=0, le=500, title="Storage (GB)")
    tier: Annotated[Literal["dev", "prod"], Immutable] = "dev"
    region: Annotated[str | None, Immutable] = None
    owner_name: str = "nobody"
    seed: str = Field(default_factory=lambda: uuid.uuid4().hex)
    cards: list[str] = []
    outcome: Literal["ok", "error", "terminal", "waiting", "leak", "slow"] = "ok"

    @field_validator("owner_name")
    @classmethod
    def _in_lower_case(cls, value: str) -> str:
        if not value.islower():
            raise ValueError("must be in lower case")
        return value

    @model_validator(mode="after")
    def _large_enough(self) -> Self:
        if self.tier == "prod" and self.storage_gb < 10:
            raise ValueError("prod needs 10 GB or more")
        return self


class StoreStatus(Status):
    host: str | None = None
    neighbours: int = 0
    moves: int = 0


class Store(Resource, group="typed.dev", version="v1", short_names=["st"]):
    """A place for data."""

    spec: StoreSpec
    status: StoreStatus

    def usage(self) -> dict[str, int]:
        return {"typed.dev/storage-gb": self.spec.storage_gb}


class OldSpec(Model):
    megabytes: int = 1000


class OldStore(Resource, hub=Store, version="v1alpha1"):
    spec: OldSpec
    status: StoreStatus

    def to_hub(self) -> Store:
        return Store(spec=StoreSpec(storage_gb=self.spec.megabytes // 1000, seed="old"))

    @classmethod
    def from_hub(cls, hub: Store) -> Self:
        return cls(spec=OldSpec(megabytes=hub.spec.storage_gb * 1000))


class Clock(Resource, group="typed.dev", version="v1", namespaced=False, default_roles=False):
    pass


def note(obj: Resource, line: str) -> None:
    with (Path(os.environ["TYPED_JOURNAL"]) / f"{obj.metadata.namespace}.{obj.metadata.name}").open("a") as journal:
        journal.write(f"{line}\n")


def behave(store: Store) -> None:
    if store.spec.outcome == "error":
        raise OSError("the disk is away")
    if store.spec.outcome == "terminal":
        raise TerminalError("this cannot work")


@Store.reconciler(concurrency=8)
def provision(store: Store, context: Context) -> None:
    note(store, "provision")
    behave(store)
    if store.spec.outcome == "leak":
        password = f"{store.spec.seed}'\n"
        data = {"password": password, "pin": "4711"}
        context.own({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "login"}, "stringData": data})
        raise ConnectionError(f"no login with {password!r} and 4711 at port 47110") from ValueError(password)
    while store.spec.outcome == "slow" and not (Path(os.environ["TYPED_JOURNAL"]) / store.metadata.namespace).exists():
        time.sleep(0.02)
    store.status.host = f"{store.metadata.name}.internal"
    store.status.neighbours = len(context.client.list(Store, store.metadata.namespace, labels={"street": "high"}))
    for name in store.spec.cards:
        context.own({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": {"a": "1"}})
    if store.spec.outcome == "waiting":
        store.status.set_condition("Ready", False, "Starting", "it is starting")
    context.event("Provisioned", "It is there")


@Store.finalizer
def drop(store: Store, context: Context) -> None:
    note(store, "drop")
    behave(store)


class Moved(Model):
    new_host: str


@Store.action
def move_away(store: Store, context: Context, to_host: str, copies: int = Field(1, gt=0)) -> Moved:
    """Move the data."""
    assert context.user
    note(store, f"move to {to_host} for {context.user.name}")
    behave(store)
    store.status.moves += copies
    return Moved(new_host=to_host)


@Store.action
def ping(store: Store, context: Context) -> None:
    note(store, "ping")


@Clock.schedule("* * * * * *")
def tick(clock: Clock, context: Context) -> None:
    assert context.scheduled_time
    note(clock, context.scheduled_time.isoformat())


class RefuseThirteen(ValidatingPlugin):
    operations = {Operation.CREATE}
    resources = {Store.resource}

    def validate(self, attributes):
        if Store.from_dict(attributes.object).spec.storage_gb == 13:
            raise Forbidden(f"not 13, beside {len(self.client.list(Store, attributes.namespace))} others")


class RoundUpSeven(MutatingPlugin):
    operations = {Operation.CREATE}
    resources = {Store.resource}

    def admit(self, attributes):
        if attributes.object.get("spec", {}).get("storageGb") == 7:
            attributes.object["spec"]["storageGb"] = 8


PLUGINS = [RefuseThirteen, RoundUpSeven]
