"""Plays a case against a server."""

import copy
import http.client
import json
import re
import time
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from tests.support.api import Api
from tests.support.conformance.answers import Mask, difference, dig
from tests.support.conformance.cases import Case, Step

_VERBS = ("get", "post", "put", "patch", "delete", "watch")
_REFERENCE = re.compile(r"\$\{([^}]+)\}")


class Mismatch(Exception):
    """The server did not do what the case expects."""


def check(case: Case, kubeconfig: Path, patience: float) -> None:
    if len(case.answers) != len(case.steps):
        raise Mismatch("its answers are not recorded")
    _play(case, kubeconfig, patience)


def record(case: Case, kubeconfig: Path, patience: float) -> Case:
    """An answer counts only if the server gives it three times running."""
    recorded = replace(case, answers=_play(replace(case, answers=[]), kubeconfig, patience))
    for _ in range(2):
        check(recorded, kubeconfig, patience)
    return recorded


def _play(case: Case, kubeconfig: Path, patience: float) -> list[Any]:
    answers = []
    with Api(kubeconfig, timeout=patience) as api:
        run = _Run(api, patience)
        for index, step in enumerate(case.steps):
            try:
                answers.append(run.answer(step))
                if case.answers and (fault := difference(case.answers[index], answers[-1])):
                    raise Mismatch(fault)
            except (Mismatch, OSError, http.client.HTTPException) as error:
                request = " ".join(f"{verb} {step[verb]}" for verb in _VERBS if verb in step)
                raise Mismatch(f"step {index + 1} ({request}) {error}\n    {str(run.last_body)[:3000]}") from None
    return answers


class _Outcome(NamedTuple):
    code: int
    warned: bool
    body: Any

    def has(self, wanted: dict[str, Any]) -> bool:
        return all((self.code if path == "code" else dig(self.body, path)) == value for path, value in wanted.items())


class _Run:
    """One pass through one case."""

    def __init__(self, api: Api, patience: float) -> None:
        self._api, self._patience = api, patience
        self._namespace = api.create_namespace()
        self._mask = Mask(self._namespace)
        self._kept: dict[str, Any] = {}
        self.last_body: Any = None

    def answer(self, step: Step) -> Any:
        if "sleep" in step:
            time.sleep(step["sleep"])
            return None
        step = self._fill(step)
        code, warned, body = self._send_until_reached(step)
        if "as" in step:
            self._kept[step["as"]] = body
        if "says" in step and step["says"] not in str(dig(body, "message")):
            raise Mismatch(f"the message lacks {step['says']!r}")
        answer: dict[str, Any] = {"code": code}
        if "only" in step:
            answer["fields"] = {path: dig(body, path) for path in step["only"]}
        else:
            answer |= {"warned": warned, "body": "<text>" if isinstance(body, str) and code >= 400 else body}
        if "same_version" in step:
            version = "metadata.resourceVersion"
            answer["same_version"] = dig(body, version) == dig(self._kept[step["same_version"]], version)
        return self._mask(answer, step.get("managed", False))

    def _fill(self, value: Any) -> Any:
        """A copy, with the namespace and the kept replies put in."""
        if isinstance(value, dict):
            return {self._fill(key): self._fill(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self._fill(item) for item in value]
        if not isinstance(value, str):
            return value
        if whole := _REFERENCE.fullmatch(value):
            return copy.deepcopy(dig(self._kept, whole[1]))
        return _REFERENCE.sub(lambda found: str(dig(self._kept, found[1])), value).replace("$ns", self._namespace)

    def _send_until_reached(self, step: Step) -> _Outcome:
        deadline = time.monotonic() + self._patience
        while True:
            outcome = self._watch(step) if "watch" in step else self._request(step)
            self.last_body = outcome.body
            if outcome.has(step.get("until", {})):
                return outcome
            if time.monotonic() > deadline:
                raise Mismatch(f"never reached {step['until']}")
            time.sleep(0.05)

    def _request(self, step: Step) -> _Outcome:
        verb = next(verb for verb in _VERBS if verb in step)
        for path, value in step.get("set", {}).items():
            _put(step["body"], path, value)
        headers = step.get("headers", {}) | ({"Content-Type": step["type"]} if "type" in step else {})
        reply = self._api.request(verb.upper(), step[verb], step.get("body"), headers)
        return _Outcome(reply.code, "Warning" in reply.headers, reply.body)

    def _watch(self, step: Step) -> _Outcome:
        with self._api.stream(step["watch"], step.get("headers")) as response:
            if response.status != 200:
                return _Outcome(response.status, False, json.loads(response.read()))
            return _Outcome(200, False, [json.loads(line) for line in islice(response, step.get("events"))])


def _put(target: Any, path: str, value: Any) -> None:
    *parents, key = path.split(".")
    for parent in parents:
        target = target[int(parent)] if isinstance(target, list) else target.setdefault(parent, {})
    target[key] = value
