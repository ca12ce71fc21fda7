"""Lets a form act once, whichever worker or replica gets it, and however often it is sent.

Put `ui/_submission.html` in the form, and `@once` under the view's `@page`. The view must answer with a redirect if it
has changed anything. A result that the next page shows, such as a token, goes through `redirect_with` and `result`.
"""

import hashlib
import secrets
import time
from datetime import UTC, datetime, timedelta
from functools import wraps
from typing import Any

import orjson
from cryptography.fernet import InvalidToken
from django.http import HttpResponse

from controlplane import models
from controlplane.auth import sessions
from controlplane.ui.visit import View, Visit
from resources.machinery.errors import Conflict, StatusError
from resources.machinery.meta import Object

_KEPT, _RESULT_KEPT = timedelta(days=1), timedelta(minutes=15)
_WAIT_SECONDS, _POLL_SECONDS = 60, 0.1
_REDIRECTS = ("Location", "HX-Redirect")
_UNKNOWN = "This form was sent before, and how that ended is not known. Check what it did before you fill it in again."


class Submission:
    """The record of one form. With another person, the same `name` stands for another record."""

    def __init__(self, visit: Visit, *name: Any) -> None:
        self._id = hashlib.sha256(orjson.dumps([visit.context.user.name, *name])).hexdigest()
        self._rows = models.Submission.objects.using(visit.context.store.alias)
        self._seal = sessions.seal(visit.plane, "submission")  # An outcome may hold a password.

    def claim(self, kept: timedelta = _KEPT) -> bool:
        """True for only one caller."""
        now = datetime.now(UTC)
        self._rows.filter(expires__lte=now).delete()
        return self._rows.get_or_create(id=self._id, defaults={"expires": now + kept})[1]

    def release(self) -> None:
        self._rows.filter(id=self._id).delete()

    def finish(self, outcome: Object) -> None:
        self._rows.filter(id=self._id).update(outcome=self._seal.encrypt(orjson.dumps(outcome)).decode())

    def outcome(self) -> Object | None:
        """None before the claim, and empty until the end."""
        if (row := self._rows.filter(id=self._id, expires__gt=datetime.now(UTC)).first()) is None:
            return None
        try:
            outcome: Object = orjson.loads(self._seal.decrypt(row.outcome)) if row.outcome else {}
        except InvalidToken:
            return {"error": "The outcome cannot be read, since the server's keys have changed."}
        return outcome


def once(view: View) -> View:
    """A form that is sent again with the same values gets the redirect that it got at first, and waits for it.

    Any other answer means that nothing was changed, and so the view runs again.
    """

    @wraps(view)
    def guarded(visit: Visit, /, *args: Any, **path: Any) -> HttpResponse:
        form = visit.request.POST
        if not form.get("submission"):
            return view(visit, *args, **path)
        values = sorted(each for each in form.lists() if each[0] != "csrfmiddlewaretoken")
        submission = Submission(visit, visit.address, values)
        if earlier := _claim_or_await(visit, submission):
            return _repeated(earlier)
        # At a second click the browser hangs up on the first, which must not stop that one halfway.
        visit.context.outlives_client = True
        try:
            response = view(visit, *args, **path)
        except StatusError:
            submission.release()
            raise
        except Exception:
            submission.finish({"error": _UNKNOWN})
            raise
        if headers := {name: response[name] for name in _REDIRECTS if name in response}:
            cookies = [each.OutputString() for each in response.cookies.values()]
            submission.finish({"status": response.status_code, "headers": headers, "cookies": cookies})
        else:
            submission.release()
        return response

    return guarded


def redirect_with(visit: Visit, url: str, result: Object, notice: str = "") -> HttpResponse:
    """For a quarter of an hour, `result` gives the page at `url` this JSON, if the same person asks."""
    ticket = secrets.token_hex(16)
    kept = Submission(visit, "result", url.partition("?")[0], ticket)
    kept.claim(_RESULT_KEPT)
    kept.finish({"result": result})
    return visit.redirect(f"{url}{'&' if '?' in url else '?'}result={ticket}", notice)


def result(visit: Visit, *, forget: bool = False) -> Object | None:
    """What `redirect_with` left for this page. With `forget`, a reload does not show it again."""
    if visit.request.method != "GET" or not (ticket := visit.request.GET.get("result")):
        return None
    kept = Submission(visit, "result", visit.path, ticket)
    found: Object | None = (kept.outcome() or {}).get("result")
    if forget:
        kept.release()
    return found


def _claim_or_await(visit: Visit, submission: Submission) -> Object | None:
    """The outcome of an earlier request, or None if this one is to act."""
    latest = time.monotonic() + _WAIT_SECONDS
    while not (outcome := submission.outcome()):
        if outcome is None and submission.claim():
            return None
        if time.monotonic() > latest:
            raise Conflict(_UNKNOWN)
        visit.context.check_deadline()
        time.sleep(_POLL_SECONDS)
    return outcome


def _repeated(outcome: Object) -> HttpResponse:
    if "error" in outcome:
        raise Conflict(_UNKNOWN)
    response = HttpResponse(status=outcome["status"], headers=outcome["headers"])
    for cookie in outcome["cookies"]:
        response.cookies.load(cookie)
    return response
