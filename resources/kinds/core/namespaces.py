"""Namespace. Its own list of finalizers, in the spec, holds it until its contents are gone."""

from resources.deletion.finalizers import NAMESPACE_CONTENTS
from resources.kinds.kind import Kind
from resources.machinery import field, meta, syntax
from resources.machinery.field import Path
from resources.machinery.meta import Object, dig
from resources.machinery.names import NAMESPACES
from resources.machinery.validation import STANDARD_FINALIZERS, Errors
from resources.registry.columns import AGE, NAME, Column
from resources.registry.strategy import Options, Strategy, reads

NAME_LABEL = "kubernetes.io/metadata.name"
_FINALIZERS = Path("spec.finalizers")


def _finalizers(namespace: Object) -> list[str]:
    return dig(namespace, "spec", "finalizers") or []


def _validate_finalizer(name: str, path: Path) -> Errors:
    if fault := syntax.qualified_name(name):
        yield field.invalid(path, name, fault)
    elif "/" not in name and name not in STANDARD_FINALIZERS:
        yield field.invalid(path, name, "needs a domain, as in example.com/name")


class NamespaceStrategy(Strategy):
    options = Options(
        namespaced=False,
        reset_fields=("status",),
        return_deleted_object=True,
        cached=True,
        finalizers_need_domain=True,
        records_grace_period=False,
    )
    selectable_fields = {"status.phase": reads("status.phase")}

    def default(self, obj: Object) -> None:
        if name := dig(obj, "metadata", "name"):
            obj["metadata"].setdefault("labels", {})[NAME_LABEL] = name
        obj.setdefault("status", {}).setdefault("phase", "Active")

    def check_name(self, name: str) -> str | None:
        return syntax.dns_label(name)

    def prepare_for_create(self, obj: Object) -> None:
        self.default(obj)  # the status has been cleared, and a generated name is known only now
        if NAMESPACE_CONTENTS.name not in _finalizers(obj):
            obj["spec"] = {"finalizers": [*_finalizers(obj), NAMESPACE_CONTENTS.name]}

    def prepare_for_update(self, obj: Object, old: Object) -> None:
        obj["spec"] = meta.clone(old["spec"])

    def validate(self, obj: Object) -> Errors:
        for name in _finalizers(obj):
            yield from _validate_finalizer(name, _FINALIZERS)

    def prepare_for_delete(self, obj: Object) -> None:
        obj["status"]["phase"] = "Terminating"

    def is_held(self, obj: Object) -> bool:
        return bool(_finalizers(obj))

    def validate_status(self, obj: Object, old: Object) -> Errors:
        expected = "Terminating" if meta.is_terminating(obj) else "Active"
        if (phase := obj["status"]["phase"]) != expected:
            yield field.invalid(Path("status.Phase"), phase, f"must be {expected}, to agree with deletionTimestamp")


class FinalizeStrategy(NamespaceStrategy):
    """The only way to change `spec.finalizers`."""

    def prepare_for_update(self, obj: Object, old: Object) -> None:
        pass

    def validate_update(self, obj: Object, old: Object) -> Errors:
        for position, name in enumerate(_finalizers(obj)):
            yield from _validate_finalizer(name, _FINALIZERS.index(position))


_COLUMNS = (NAME, Column("Status", reads("status.phase"), "Active or Terminating."), AGE)

KINDS = [Kind(NAMESPACES, NamespaceStrategy(), _COLUMNS, subresources={"finalize": FinalizeStrategy()})]
