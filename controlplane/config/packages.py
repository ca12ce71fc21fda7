"""Our top-level packages `resources` and `admission`, whose names a project may have given to packages of its own."""

import sys
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec
from pathlib import Path

NAMES = ("resources", "admission")
_ROOT = Path(__file__).resolve().parents[2]


def clash() -> str:
    """A message for the user if either name leads to a package that is not ours, and otherwise nothing."""
    for name in NAMES:
        spec = find_spec(name)
        if spec and spec.origin and Path(spec.origin).resolve() != (_ROOT / name / "__init__.py").resolve():
            return (
                f"controlplane has a top-level package named {name}, which {spec.origin} hides;"
                " rename yours, or move it into another package"
            )
    return ""


def import_ours(name: str) -> None:
    """Import our package of this dotted name, whatever `sys.path` holds, without importing its parent.

    Later imports of the modules inside it find it in `sys.modules`, so they do not look at the parent either.
    """
    if name not in sys.modules:
        spec = PathFinder.find_spec(name, [str(_ROOT.joinpath(*name.split(".")[:-1]))])
        if spec is None or spec.loader is None:
            raise ModuleNotFoundError(f"{_ROOT} lacks the package {name}", name=name)
        sys.modules[name] = module = module_from_spec(spec)
        spec.loader.exec_module(module)
