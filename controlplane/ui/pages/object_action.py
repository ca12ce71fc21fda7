"""Running an action. A form and its outcome share one address, so neither a reload nor Back offers the form again."""

import secrets

from django.http import HttpResponse
from django.urls import path
from django.utils.crypto import salted_hmac

from controlplane.lifecycle.batch import DRY_RUN
from controlplane.lifecycle.targets import Target
from controlplane.ui import links
from controlplane.ui.editing import drafts, faults
from controlplane.ui.editing.faults import Fault, Faulty
from controlplane.ui.editing.form import Form
from controlplane.ui.submissions import Submission
from controlplane.ui.visit import Visit, page
from resources.machinery.errors import NotFound, StatusError
from resources.machinery.field import show
from resources.machinery.meta import Object
from resources.registry import actions
from resources.registry.access import Access
from resources.registry.call import Call
from resources.registry.execution import execute
from resources.registry.options import WriteOptions
from resources.registry.resource import Subresource
from resources.storage import reads


@page("GET", "POST")
def act(visit: Visit, resource: str, namespace: str, name: str, action: str) -> HttpResponse:
    target = visit.target(resource, namespace, name)
    subresource = target.resource.subresources.get(action)
    if not (subresource and (hook := subresource.hook)):
        raise NotFound(f"{target.resource.kind.kind} has no action named {show(action)}.")
    if visit.request.method == "GET":  # A POST is authorized where it is audited.
        visit.context.require(_access(target, subresource))
    if not (ticket := visit.request.GET.get("run")):
        return visit.redirect(f"{visit.path}?run={secrets.token_hex(16)}&on={_identity(visit, target)}")
    run, form, found = Submission(visit, visit.path, ticket), Form.of_action(hook, target.key.namespace), list[Fault]()
    if visit.request.method == "POST":
        try:
            _run_once(visit, target, subresource, run, form.filled(visit.request.POST))
        except Faulty as error:
            found = error.faults
        else:
            return visit.redirect(visit.address)
    outcome = None if found else run.outcome()
    response = visit.render(
        "object/action.html",
        section=links.to_kind(target.resource.name),
        target=target,
        action=action,
        description=hook.description,
        form=form if outcome is None else None,
        faults=form.show(found),
        outcome=outcome,
        result=drafts.write(outcome["result"]) if outcome and hook.result and "result" in outcome else "",
        may_read=target.readable_by(visit.context),
    )
    if outcome == {}:
        response["Refresh"] = "1"
    return response


def _identity(visit: Visit, target: Target) -> str:
    """Stands for the object's uid, which the person may have no right to read."""
    row = reads.get(visit.plane.store, target.resource.storage_name, target.key)
    return salted_hmac(__name__, row.parse()["metadata"]["uid"] if row else "", algorithm="sha256").hexdigest()[:16]


def _access(target: Target, subresource: Subresource) -> Access:
    return Access.to("create", target.resource.name, target.key, subresource.name)


def _run_once(visit: Visit, target: Target, subresource: Subresource, run: Submission, arguments: Object) -> None:
    """A dry run comes first, so that a form with a fault can be corrected and sent again. Raises Faulty."""
    if run.outcome() is not None:
        return
    if visit.request.GET.get("on") not in (None, _identity(visit, target)):
        raise Faulty(Fault("The object has been deleted since you opened this form, and another may have its name."))
    visit.context.annotations[DRY_RUN] = "All"
    try:
        _perform(visit, target, subresource, arguments, dry_run=True)
    except StatusError as error:
        raise Faulty(*(faults.of_causes(error) or [Fault(error.message)])) from error
    del visit.context.annotations[DRY_RUN]
    if not run.claim():
        return
    visit.context.outlives_client = True
    outcome: Object = {"error": "The server failed while it ran the action."}
    try:
        outcome = {"result": _perform(visit, target, subresource, arguments, dry_run=False)}
    except StatusError as error:
        outcome = {"error": error.message}
    finally:
        run.finish(outcome | {"warnings": list(dict.fromkeys(visit.context.warnings))})


def _perform(visit: Visit, target: Target, subresource: Subresource, arguments: Object, *, dry_run: bool) -> Object:
    assert subresource.hook
    context, options = visit.context, WriteOptions(dry_run=("All",) if dry_run else ())
    with visit.audited(_access(target, subresource)):
        admitted = execute(
            context,
            lambda transaction: actions.admit(Call(context, transaction, *target, subresource, options), arguments),
            dry_run=dry_run,
        )
        return actions.perform(context, *target, subresource.hook, admitted, dry_run)


urlpatterns = [path(f"{links.OBJECT}actions/<action>", act)]
