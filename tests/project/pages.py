"""Views of a project's own, which tests copy into it as `acme/pages.py`."""

import asyncio
import gc
import hashlib
import logging
import os
import sys

from django.contrib.auth.models import Group
from django.http import JsonResponse, StreamingHttpResponse
from django.urls import path
from django.views.decorators.csrf import csrf_exempt


def teams(request, number=0):
    return JsonResponse({"teams": Group.objects.count(), "saw_ours": hasattr(request, "context")})


@csrf_exempt
def upload(request):
    return JsonResponse({"sha256": hashlib.sha256(request.FILES["file"].read()).hexdigest()})


async def stream(request):
    async def pieces():
        for number in range(3):
            yield f"{number}\n"
            await asyncio.sleep(float(request.GET.get("pause", 0)))

    return StreamingHttpResponse(pieces())


def process_state():
    from celery import current_app

    mask = os.umask(0o022)
    os.umask(mask)
    loggers = [logging.getLogger(name) for name in ("", "django", "django.request")]
    return {
        "umask": mask,
        "path": list(sys.path),
        "gc": [gc.isenabled(), gc.get_threshold(), gc.get_freeze_count()],
        "logging": [[each.level, repr(each.handlers), repr(each.filters)] for each in loggers],
        "celery": [current_app.main, sorted(name for name in current_app.tasks if not name.startswith("celery."))],
    }


def state(request):
    from django.conf import settings

    return JsonResponse({"before": settings.STATE_BEFORE_MOUNT, "now": process_state()})


urlpatterns = [
    path("api/teams/", teams),
    path("api/teams/<int:number>/", teams),
    path("upload/", upload),
    path("stream/", stream),
    path("state/", state),
]
