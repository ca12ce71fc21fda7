"""Case files, and the answers kept beside them."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

Step = dict[str, Any]


@dataclass(frozen=True)
class Case:
    file: Path
    name: str
    steps: list[Step]
    answers: list[Any]  # One for each step; empty until recorded.

    @property
    def id(self) -> str:
        return f"{self.file.stem}/{self.name}"


def load(file: Path) -> list[Case]:
    store = _answers_file(file)
    answers = json.loads(store.read_bytes()) if store.exists() else {}
    cases = yaml.load(file.read_bytes(), yaml.CSafeLoader)
    return [Case(file, name, steps, answers.get(name, [])) for name, steps in cases.items() if not name.startswith(".")]


def save_answers(file: Path, cases: list[Case]) -> None:
    """One answer a line, so that a change to the file can be reviewed."""
    rows = (
        f"{json.dumps(case.name)}: [\n  " + ",\n  ".join(map(json.dumps, case.answers)) + "\n]"
        for case in cases
        if case.answers
    )
    _answers_file(file).write_text("{\n" + ",\n".join(rows) + "\n}\n")


def _answers_file(file: Path) -> Path:
    return file.with_suffix(".answers.json")
