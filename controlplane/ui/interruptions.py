"""Keeps the draft in a form that was sent after its session ended, or with a CSRF token that a new sign-in replaced.

The draft goes back to the browser in hidden fields, so nothing is stored. A form with `ui/_draft.html` names its owner
by a keyed digest, which another site cannot forge. Its view must only show the draft again for `action=back`.
"""

from typing import TYPE_CHECKING

from django.http import HttpResponse
from django.utils.crypto import constant_time_compare, salted_hmac

from controlplane.ui import links, session
from resources.machinery.errors import Forbidden

if TYPE_CHECKING:
    from controlplane.ui.visit import Visit

_OWNER = "draft_owner"
_NOT_SENT_AGAIN = ("csrfmiddlewaretoken", "action")


def owner(visit: "Visit") -> str:
    """Stands for whoever is signed in. Empty if nobody is."""
    return salted_hmac(__name__, visit.context.user.name, algorithm="sha256").hexdigest() if visit.signed_in else ""


def has_draft(visit: "Visit") -> bool:
    return visit.keeps_drafts and _OWNER in visit.request.POST


def require_owner(visit: "Visit") -> None:
    """Back or a reload can send a form again after somebody else has signed in to the same browser."""
    if visit.signed_in and has_draft(visit) and not constant_time_compare(visit.request.POST[_OWNER], owner(visit)):
        raise Forbidden(
            "Somebody else was signed in when this form was filled in, so nothing was changed. "
            "If that was you, sign in under that name in another tab, and reload this one."
        )


def hold(visit: "Visit") -> HttpResponse:
    """A page that sends the draft again when the person is ready."""
    posted = visit.request.POST
    fields = [(name, value) for name, values in posted.lists() if name not in _NOT_SENT_AGAIN for value in values]
    sign_in = session.sign_in_address(visit.request, links.to_page("signed-in"))
    return visit.render("interrupted.html", fields=fields, sign_in=sign_in)
