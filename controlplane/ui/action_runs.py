"""Lets each form for an action run it once, in whichever worker, and keeps the outcome for the page that follows."""

import hashlib
from datetime import UTC, datetime, timedelta

import orjson
from cryptography.fernet import InvalidToken

from controlplane.auth import sessions
from controlplane.models import ActionRun
from controlplane.ui.visit import Visit
from resources.machinery.meta import Object

_KEPT = timedelta(days=1)


class Run:
    """`ticket` names one form. With another person or another address it names another run."""

    def __init__(self, visit: Visit, ticket: str) -> None:
        self._id = hashlib.sha256(orjson.dumps([visit.context.user.name, visit.path, ticket])).hexdigest()
        self._rows = ActionRun.objects.using(visit.context.store.alias)
        self._seal = sessions.seal(visit.plane, "action")  # A result may hold a password.

    def claim(self) -> bool:
        """True for only one caller."""
        now = datetime.now(UTC)
        self._rows.filter(started__lt=now - _KEPT).delete()
        return self._rows.get_or_create(id=self._id, defaults={"started": now})[1]

    def finish(self, outcome: Object) -> None:
        self._rows.filter(id=self._id).update(outcome=self._seal.encrypt(orjson.dumps(outcome)).decode())

    def outcome(self) -> Object | None:
        """None before the claim, and empty from then until the action has ended."""
        if (row := self._rows.filter(id=self._id).first()) is None:
            return None
        try:
            outcome: Object = orjson.loads(self._seal.decrypt(row.outcome)) if row.outcome else {}
        except InvalidToken:
            return {"error": "The outcome cannot be read, since the server's keys have changed."}
        return outcome
