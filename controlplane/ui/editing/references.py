"""Which text fields name another object, by a typed kind's mark or by the names that are usual in Kubernetes."""

import re
from collections.abc import Collection, Sequence

from controlplane.ui.editing.schemas import REFERENCE
from resources.machinery.meta import Object

_KINDS = {
    **{kind.lower(): kind for kind in ("Secret", "ConfigMap", "ServiceAccount", "Service", "Node", "Namespace")},
    **{f"{kind.lower()}class": f"{kind}Class" for kind in ("Storage", "Priority", "Ingress", "Runtime")},
    "claim": "PersistentVolumeClaim",
}
_REF = re.compile(r"(.+?)(?:Key)?Refs?")


def referred(steps: Sequence[str], schema: Object, siblings: Collection[str]) -> dict[str, str] | None:
    """The query that lists the names to offer. It is empty if only the field `kind` beside this one can tell."""
    if REFERENCE in schema:
        return {"resource": schema[REFERENCE]}
    holder, name = ("", "", *steps)[-2:]
    if name == "name":
        ref = _REF.fullmatch(holder)
        kind = _kind_ending(ref[1] if ref else holder.removesuffix("s")) or (ref[1] if ref else "")
        return {"kind": kind} if kind else {} if "kind" in siblings else None
    if name == "namespace":
        return {"kind": "Namespace"}
    stem = re.fullmatch(r"(.+)(?:Name|Ref)s?", name)
    return {"kind": kind} if stem and (kind := _kind_ending(stem[1])) else None


def _kind_ending(stem: str) -> str:
    """`tlsSecret` ends in the kind Secret."""
    tails = (stem[start:].lower() for start, letter in enumerate(stem) if not start or letter.isupper())
    return next((_KINDS[tail] for tail in tails if tail in _KINDS), "")
