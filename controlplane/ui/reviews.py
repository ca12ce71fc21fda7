"""What the pages share whose GET is a dry run, and whose POST confirms it. Their forms include `ui/_reviewed.html`."""

from django.http import HttpResponse

from controlplane.lifecycle.review import Outdated, Review
from controlplane.ui import submissions
from controlplane.ui.visit import Visit
from resources.machinery.errors import StatusError
from resources.machinery.meta import Object


def of(visit: Visit) -> Review:
    """A POST that names no review confirms nothing."""
    request = visit.request
    return Review(visit.context, request.POST.get("reviewed", "") if request.method == "POST" else None)


def again(visit: Visit, url: str, error: StatusError) -> HttpResponse:
    """Back to the dry run at `url`, after a confirmation that changed nothing."""
    return submissions.redirect_with(
        visit, url, {"outdated" if isinstance(error, Outdated) else "failed": error.message}
    )


def setback(visit: Visit) -> Object:
    """The values with which `ui/_reviewed.html` says why the person is here again."""
    return submissions.result(visit, forget=True) or {}
