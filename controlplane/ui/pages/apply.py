"""Many documents, pasted or uploaded, applied all together or not at all."""

from collections import Counter
from typing import Any

from django.http import HttpResponse
from django.urls import path

from controlplane.lifecycle.atomic import Refused, apply_all
from controlplane.ui import links
from controlplane.ui.editing import drafts
from controlplane.ui.editing.faults import Fault, Faulty
from controlplane.ui.visit import MANAGER, Visit, page
from resources.machinery import manifests
from resources.machinery.errors import StatusError
from resources.machinery.meta import Object

_PROSPECTS = {"created": "to create", "configured": "to change", "unchanged": "unchanged"}


@page("GET", "POST")
def apply(visit: Visit) -> HttpResponse:
    return respond(visit, visit.request.POST.get("action", "back"))


def respond(visit: Visit, action: str) -> HttpResponse:
    posted = visit.request.POST
    text, force = drafts.typed(posted.get("text", "")), bool(posted.get("force"))
    namespace = posted.get("namespace") or visit.scope.default
    values: dict[str, Any] = {"namespace": namespace, "force": force}
    try:
        if action != "back":
            text = _with_uploads(visit, text)
            results = _apply(visit, _objects(text), namespace, force, dry_run=action != "save")
            if action != "save":
                results = [result | {"prospect": _PROSPECTS[result["outcome"]]} for result in results]
            counts = Counter(result.get("prospect", result["outcome"]) for result in results)
            summary = ", ".join(f"{count} {outcome}" for outcome, count in counts.items())
            values |= {"results": results, "summary": summary, "applied": action == "save"}
    except Faulty as error:
        values["faults"] = [(fault, "") for fault in error.faults]
    return visit.render("apply.html", section=links.to_page("apply"), text=text, **values)


def _with_uploads(visit: Visit, text: str) -> str:
    """The files join the text, where they can be corrected. None does unless all can be read."""
    parts, faults = [text.removesuffix("\n") + "\n"] if text.strip() else [], []
    uploads = visit.request.FILES.getlist("files")
    for upload in uploads:
        try:
            parts += [drafts.write(obj) for obj in manifests.parse(upload.read(), upload.name or "A file")]
        except manifests.UnusableFile as error:
            faults.append(Fault(f"{error}. Correct it, and choose the files again."))
    if faults:
        raise Faulty(*faults)
    return "---\n".join(parts) if uploads else text


def _objects(text: str) -> list[Object]:
    try:
        objects = manifests.parse(text.encode(), "The text")
    except manifests.UnusableFile as error:
        raise Faulty(Fault.of_syntax(str(error))) from None
    if not objects:
        raise Faulty(Fault("There is nothing to apply. Paste some YAML or choose a file."))
    return objects


def _apply(visit: Visit, objects: list[Object], namespace: str, force: bool, dry_run: bool) -> list[Object]:
    scope = visit.request.scope  # type: ignore[attr-defined]
    try:
        reply = apply_all(visit.context, objects, namespace, MANAGER, force, dry_run, scope, diffs=dry_run)
    except Refused as error:
        raise Faulty(*(Fault(cause["message"]) for cause in error.status["details"]["causes"])) from None
    except StatusError as error:
        raise Faulty(Fault(error.message)) from None
    results: list[Object] = reply["results"]
    return results


urlpatterns = [path("apply", apply)]
