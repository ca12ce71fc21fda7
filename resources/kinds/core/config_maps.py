"""ConfigMap, and the rules for keys, size and immutability that a Secret shares."""

from collections.abc import Iterable

from resources.kinds.kind import Kind
from resources.machinery import field, syntax
from resources.machinery.field import Path
from resources.machinery.meta import Object
from resources.machinery.names import CONFIG_MAPS
from resources.machinery.validation import Errors
from resources.registry.columns import AGE, NAME, Column
from resources.registry.strategy import Options, Strategy

MOST_BYTES = 1024 * 1024
DATA = Path("data")

# Each key may become the name of a file.
data_key = syntax.matching(
    r"(?!\.\.|\.\Z)[-._a-zA-Z0-9]+",
    253,
    "a valid config key must consist of alphanumeric characters, '-', '_' or '.', and not be '.' or start with '..'",
)


def validate_keys(keys: Iterable[str], path: Path) -> Errors:
    for key in keys:
        if fault := data_key(key):
            yield field.invalid(path.key(key), key, fault)


def decoded_size(values: Iterable[str]) -> int:
    """How many bytes these base64 texts stand for."""
    return sum(len(text.rstrip("=")) * 3 // 4 for text in values)


def validate_frozen(obj: Object, old: Object, *names: str) -> Errors:
    """Once `immutable` is set, it and the named fields stay as they are."""
    for name in ("immutable", *names) if old.get("immutable") else ():
        if obj.get(name) != old.get(name):
            yield field.forbidden(Path(name), "field is immutable when `immutable` is set")


class ConfigMapStrategy(Strategy):
    options = Options(namespaced=True, finalizers_need_domain=True)

    def validate(self, obj: Object) -> Errors:
        text, binary = obj.get("data", {}), obj.get("binaryData", {})
        size = sum(len(value.encode()) for value in text.values())
        yield from validate_keys(text, DATA)
        if binary:
            size += decoded_size(binary.values())
            yield from validate_keys(binary, Path("binaryData"))
            for key in filter(text.__contains__, binary):
                yield field.invalid(DATA.key(key), key, "the same key is in binaryData")
        if size > MOST_BYTES:
            yield field.too_long(Path("[]"), MOST_BYTES)  # Kubernetes' path for the whole object

    def validate_update(self, obj: Object, old: Object) -> Errors:
        yield from validate_frozen(obj, old, "data", "binaryData")
        yield from self.validate(obj)


KEY_COUNT = Column("Data", lambda obj: len(obj.get("data", ())) + len(obj.get("binaryData", ())), "How many keys.")

KINDS = [Kind(CONFIG_MAPS, ConfigMapStrategy(), (NAME, KEY_COUNT, AGE))]
