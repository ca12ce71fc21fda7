"""What happens to a definition as it is written. Controllers accept its names and delete its objects."""

from itertools import islice

from resources.deletion.finalizers import DEFINITION_CONTENTS
from resources.kinds.apiextensions.schemas import unrecognized_formats
from resources.kinds.apiextensions.validation import (
    validate_accepted_names,
    validate_definition,
    validate_definition_update,
)
from resources.kinds.apiextensions.versions import schemas_of
from resources.kinds.client_config import default_client_config
from resources.machinery import meta
from resources.machinery.conditions import set_condition
from resources.machinery.errors import MOST_CAUSES
from resources.machinery.field import show
from resources.machinery.meta import Object
from resources.machinery.validation import Errors
from resources.registry.strategy import Options, Strategy
from resources.storage.query import Term


def default_definition(obj: Object) -> None:
    spec = obj["spec"]
    names = spec["names"]
    if kind := names["kind"]:
        names.setdefault("singular", kind.lower())
        names.setdefault("listKind", f"{kind}List")
    conversion = spec.setdefault("conversion", {"strategy": "None"})
    default_client_config(meta.dig(conversion, "webhook", "clientConfig") or {})
    if not meta.dig(obj, "status", "storedVersions"):
        _record_storage_version(obj)


def _record_storage_version(obj: Object) -> None:
    status = obj.setdefault("status", {})
    stored = status.get("storedVersions") or []
    name = next((version["name"] for version in obj["spec"]["versions"] or () if version["storage"]), None)
    if name is not None and name not in stored:
        status["storedVersions"] = [*stored, name]


def held_names(group: str, accepted: Object) -> set[Term]:
    """The index of accepted names, by which a grant makes sure at its commit that no rival has been given them."""
    resources = [accepted.get("plural"), accepted.get("singular"), *(accepted.get("shortNames") or ())]
    pools = {"resource-name": resources, "kind-name": [accepted.get("kind"), accepted.get("listKind")]}
    return {Term(pool, f"{name}.{group}") for pool, names in pools.items() for name in names if name}


class CustomResourceDefinitionStrategy(Strategy):
    options = Options(
        namespaced=False,
        reset_fields=("status",),
        generation_fields=("spec",),
        allow_unconditional_update=False,
        garbage_collected=False,
        records_grace_period=False,
        cached=True,
    )

    def default(self, obj: Object) -> None:
        default_definition(obj)

    def references(self, obj: Object) -> set[Term]:
        return held_names(obj["spec"]["group"], meta.dig(obj, "status", "acceptedNames") or {})

    def prepare_for_create(self, obj: Object) -> None:
        _record_storage_version(obj)

    def prepare_for_update(self, obj: Object, old: Object) -> None:
        _record_storage_version(obj)

    def prepare_for_delete(self, obj: Object) -> None:
        meta.add_finalizer(obj, DEFINITION_CONTENTS.name)
        set_condition(obj, "Terminating", True, "InstanceDeletionPending", "its objects are about to be deleted")

    def validate(self, obj: Object) -> Errors:
        return islice(validate_definition(obj), MOST_CAUSES)

    def validate_update(self, obj: Object, old: Object) -> Errors:
        return islice(validate_definition_update(obj, old), MOST_CAUSES)

    def validate_status(self, obj: Object, old: Object) -> Errors:
        return islice(validate_accepted_names(obj), MOST_CAUSES)

    def warnings_on_create(self, obj: Object) -> list[str]:
        return _format_warnings(_formats_to_warn_of(obj))

    def warnings_on_update(self, obj: Object, old: Object) -> list[str]:
        formats = _formats_to_warn_of(obj)
        return _format_warnings(formats and formats - _formats_to_warn_of(old))


def _formats_to_warn_of(obj: Object) -> set[str]:
    return {name for schema in schemas_of(obj) for name in unrecognized_formats(schema)}


def _format_warnings(formats: set[str]) -> list[str]:
    return [f"unrecognized format {show(name)}" for name in sorted(formats)[:MOST_CAUSES]]
