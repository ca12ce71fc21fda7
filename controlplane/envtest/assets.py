"""`controlplane envtest`: writes the folder that KUBEBUILDER_ASSETS names."""

import hashlib
import os
import shlex
import shutil
import sys
from argparse import ArgumentParser
from collections.abc import Sequence
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
_HEAD = b"#!/bin/sh\n# Written by `controlplane envtest`.\n"
# -E and -P keep the suite's PYTHONPATH and folder from hiding our modules. The stub needs no packages at all.
_PROGRAMS = {
    "etcd": (sys.executable, "-I", "-S", str(_PACKAGE / "etcd.py")),
    "kube-apiserver": (sys.executable, "-E", "-P", str(_PACKAGE / "__main__.py")),
}


def main(arguments: Sequence[str]) -> None:
    parser = ArgumentParser(
        prog="controlplane envtest",
        description="Write the etcd and kube-apiserver that controller-runtime's envtest starts, and print their"
        " folder. Use it as: export KUBEBUILDER_ASSETS=$(controlplane envtest)",
    )
    parser.add_argument("folder", nargs="?", metavar="FOLDER", help="(default: one under ~/.cache/controlplane)")
    folder = Path(os.path.abspath(os.path.expanduser(parser.parse_args(arguments).folder or _cache_folder())))
    try:
        _write(folder)
    except OSError as error:
        sys.exit(f"error: cannot write the programs into {folder}: {error.strerror}")
    print(folder)


def _cache_folder() -> Path:
    """Each installation has its own, since the programs name its interpreter."""
    digest = hashlib.sha256(repr(_PROGRAMS).encode()).hexdigest()[:12]
    return Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "controlplane", f"envtest-{digest}")


def _write(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for path in (folder / name for name in _PROGRAMS):
        if path.exists():
            with path.open("rb") as present:
                if present.read(len(_HEAD)) != _HEAD:
                    sys.exit(f"error: {path} is another program, and would be lost; name another folder")
    # Each file appears whole and at once, since suites may be running from this folder.
    draft = folder / f".{os.getpid()}"
    for name, command in _PROGRAMS.items():
        draft.write_bytes(_HEAD + os.fsencode(f'exec {shlex.join(command)} "$@"\n'))
        draft.chmod(0o755)
        draft.replace(folder / name)
    if not (folder / "kubectl").exists() and (kubectl := shutil.which("kubectl")):
        draft.symlink_to(os.path.abspath(kubectl))
        draft.replace(folder / "kubectl")
