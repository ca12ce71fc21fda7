"""A Bucket is a folder under $BUCKETS_ROOT. Run it with `controlplane serve --extension examples.buckets`."""

import os
from contextlib import suppress
from pathlib import Path

from controlplane.extensions import (
    Attributes,
    Client,
    Controller,
    Forbidden,
    Kind,
    Object,
    ObjectKey,
    Operation,
    ValidatingPlugin,
)

BUCKET = Kind(Path(__file__).with_name("definition.yaml"))
ROOT = Path(os.environ.get("BUCKETS_ROOT", "bucket-data")).resolve()


def folder_of(bucket: Object) -> Path:
    namespace, name = bucket["metadata"]["namespace"], bucket["metadata"]["name"]
    folder: Path = (ROOT / namespace / name).resolve()
    if folder.parts != (*ROOT.parts, namespace, name):  # A slash, a `..` or a symbolic link could lead elsewhere.
        raise ValueError(f"{namespace}/{name} is not a plain folder under {ROOT}")
    return folder


def make_folder(client: Client, key: ObjectKey) -> None:
    folder = folder_of(client.get(BUCKET.resource, key))
    folder.mkdir(parents=True, exist_ok=True)
    client.patch(BUCKET.resource, key, {"status": {"path": str(folder)}}, subresource="status")


def remove_folder(client: Client, bucket: Object) -> None:
    with suppress(FileNotFoundError):
        folder_of(bucket).rmdir()  # If a file has arrived since the delete, this fails and is tried again.


class KeepFullBuckets(ValidatingPlugin):
    operations = {Operation.DELETE}
    resources = {BUCKET.resource}

    def validate(self, attributes: Attributes) -> None:
        folder = folder_of(attributes.old_object)
        if folder.is_dir() and any(folder.iterdir()):
            raise Forbidden(f"the bucket {attributes.name} is not empty")


KINDS = [BUCKET]
PLUGINS = [KeepFullBuckets]
CONTROLLERS = [
    Controller(
        name="bucket-folders",
        resource=BUCKET.resource,
        reconcile=make_folder,
        finalizer="example.com/folder",
        clean_up=remove_folder,
    )
]
