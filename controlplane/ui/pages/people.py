"""Users, groups and tokens for cluster administrators, and each person's own account."""

from collections import defaultdict
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Any

from django.core.paginator import Paginator
from django.http import HttpResponse, QueryDict
from django.urls import path
from django.utils.http import content_disposition_header, urlencode

from controlplane import audit
from controlplane.app import ControlPlane
from controlplane.auth import people, sessions
from controlplane.config import kubeconfig
from controlplane.ui import links, navigation, server_address, session, submissions
from controlplane.ui.pages.sessions import end_chosen
from controlplane.ui.visit import Visit, page
from resources.machinery import syntax
from resources.machinery.errors import BadRequest, Forbidden, NotFound, StatusError

_PER_PAGE = 50
_KUBECONFIG_DAYS = 30
_LIFETIMES = {
    "30 days": timedelta(days=30),
    "1 day": timedelta(days=1),
    "1 year": timedelta(days=365),
    "No expiry": None,
}


def _administrator(visit: Visit) -> str:
    if not visit.plane.config.standalone:
        raise NotFound("There is no page at this address. This site manages its users and groups elsewhere.")
    if not visit.context.allows(navigation.EVERYTHING):
        raise Forbidden("Only a cluster administrator may manage users and their tokens.")
    return visit.context.user.name


def _groups(form: QueryDict) -> list[str]:
    return [name for each in form.get("groups", "").split(",") if (name := each.strip())]


def _address_of(name: str) -> str:
    return links.to_page(f"people/user?{urlencode({'name': name})}")  # A name may hold a slash, or be two dots.


@page("GET", "POST")
@submissions.once
def users(visit: Visit) -> HttpResponse:
    actor, form, fault = _administrator(visit), visit.request.POST, ""
    if visit.request.method == "POST":
        try:
            added = people.add_user(
                visit.plane, actor, form.get("name", ""), _groups(form), form.get("password") or None
            )
            return visit.redirect(
                _address_of(added.get_username()), "The user is added. To let them in, grant them a role under Access."
            )
        except StatusError as error:
            fault = error.message
    groups = defaultdict(list)
    members = people.users(visit.plane).prefetch_related(None).exclude(groups=None)
    for group, name in members.values_list("groups__name", members.model.USERNAME_FIELD):
        groups[group].append(name)
    shown = Paginator(people.users(visit.plane), _PER_PAGE).get_page(visit.request.GET.get("page"))
    rows = [(person, people.tokens_of(visit.plane, person).count()) for person in shown]
    return visit.render("people.html", users=shown, rows=rows, groups=sorted(groups.items()), fault=fault, typed=form)


# By the button that was pressed: what it does as an actor to a user, and what is said afterwards.
_CHANGES: dict[str, tuple[Callable[[ControlPlane, str, str, QueryDict], object], str]] = {
    "enable": (lambda plane, actor, name, _: people.set_enabled(plane, actor, name, True), "The user is enabled."),
    "disable": (lambda plane, actor, name, _: people.set_enabled(plane, actor, name, False), "The user is disabled."),
    "groups": (
        lambda plane, actor, name, form: people.set_groups(plane, actor, name, _groups(form)),
        "The groups are saved.",
    ),
    "password": (
        lambda plane, actor, name, form: people.set_password(plane, actor, name, form.get("password", "")),
        "The password is set.",
    ),
    "no-password": (
        lambda plane, actor, name, _: people.set_password(plane, actor, name, None),
        "The password is removed.",
    ),
    "end-sessions": (
        lambda plane, actor, name, _: sessions.end(plane, actor, sessions.live(plane, name)),
        "All their sessions have ended.",
    ),
    "revoke": (
        lambda plane, actor, name, form: _revoke(plane, actor, people.person_named(plane, name), form.get("token", "")),
        "The token is revoked.",
    ),
}


@page("GET", "POST")
@submissions.once
def user(visit: Visit) -> HttpResponse:
    actor, form = _administrator(visit), visit.request.POST
    person = people.person_named(visit.plane, visit.request.GET.get("name", ""))
    name, action, fault = person.get_username(), form.get("action", ""), ""
    try:
        if action in _CHANGES:
            change, notice = _CHANGES[action]
            change(visit.plane, actor, name, form)
            return visit.redirect(_address_of(name), notice)
        if action == "token":
            return _create_token(visit, name, _address_of(name))
        if visit.request.method == "POST":
            raise BadRequest("the form asks for nothing that this page does")
    except StatusError as error:
        fault = error.message
    return visit.render(
        "person.html",
        section=links.to_page("people"),
        person=person,
        groups=form.get("groups", ", ".join(people.groups_of(person))),
        tokens=people.tokens_of(visit.plane, person),
        lifetimes=list(_LIFETIMES),
        created=submissions.result(visit, forget=True),
        session_count=sessions.live(visit.plane, name).count(),
        fault=fault,
    )


def _create_token(visit: Visit, owner: str, shown_at: str) -> HttpResponse:
    form = visit.request.POST
    if (lifetime := form.get("lifetime", "")) not in _LIFETIMES:
        raise BadRequest(f"a token's lifetime must be one of: {', '.join(_LIFETIMES)}")
    actor = visit.context.user.name
    _, token = people.create_token(visit.plane, actor, owner, _LIFETIMES[lifetime], form.get("note", ""))
    return submissions.redirect_with(visit, shown_at, {"token": token})


def _revoke(plane: ControlPlane, actor: str, owner: Any, token_id: str) -> None:
    if not owner or token_id not in people.tokens_of(plane, owner).values_list("id", flat=True):
        raise NotFound("The user has no such token. It may have been revoked already.")
    people.revoke_token(plane, actor, token_id)


@page("GET", "POST")
@submissions.once
def account(visit: Visit) -> HttpResponse:
    form, fault, name, known = visit.request.POST, "", visit.context.user.name, visit.signed_in
    assert known
    if "session" in form:
        return end_chosen(visit, name)
    current = people.token_record(visit.plane, known.token) if known.token else None
    owner = current.user if current else known.person
    if visit.person and form.get("action") == "token":
        return _create_token(visit, owner.get_username(), links.to_page("account"))
    if form.get("action") == "password":
        try:
            return _change_password(visit, owner)
        except StatusError as error:
            fault = error.message
    elif visit.request.method == "POST":
        _revoke(visit.plane, visit.context.user.name, owner, form.get("token", ""))
        return visit.redirect(links.to_page("account"), "The token is revoked.")
    return visit.render(
        "account.html",
        current=current,
        tokens=people.tokens_of(visit.plane, owner) if owner else (),
        sessions=sessions.live(visit.plane, name).order_by("-created")[:_PER_PAGE],
        is_administrator=visit.context.allows(navigation.EVERYTHING),
        until=_vouched_until(visit),
        days=_KUBECONFIG_DAYS,
        lifetimes=list(_LIFETIMES),
        created=submissions.result(visit, forget=True),
        namespaces=_usable_namespaces(visit),
        has_password=_has_password(visit, owner),
        fault=fault,
    )


def _has_password(visit: Visit, owner: Any) -> bool:
    return bool(visit.plane.config.standalone and owner and owner.has_usable_password())


def _change_password(visit: Visit, owner: Any) -> HttpResponse:
    """Every session ends, even a copy of this one, and this browser gets a new one."""
    form, plane, name = visit.request.POST, visit.plane, visit.context.user.name
    if not _has_password(visit, owner):
        raise BadRequest("you have no password that can be changed here")
    if form.get("new") != form.get("again"):
        raise BadRequest("the two new passwords differ")
    people.change_own_password(plane, name, form.get("old", ""), form.get("new", ""))
    sessions.end(plane, name, sessions.live(plane, name))
    response = visit.redirect(links.to_page("account"), "Your password is changed, and your other sessions have ended.")
    proof = people.person_named(plane, name).get_session_auth_hash()
    session.begin(visit.request, response, sessions.Way.PASSWORD, visit.context.user, proof)
    return response


def _usable_namespaces(visit: Visit) -> list[str]:
    """Where the person has a role, or else all that they see. The likeliest comes first."""
    names = visit.scope.with_roles_of(visit.context.user) or visit.namespaces
    return sorted(names, key=lambda name: (name != visit.namespace, name != "default"))


@page("POST")
def download_kubeconfig(visit: Visit) -> HttpResponse:
    """A token earns no new one, or one that is about to expire could renew itself for ever."""
    plane, name, known = visit.plane, visit.context.user.name, visit.signed_in
    assert known
    url, authority = server_address.of(visit.request)
    namespace = visit.request.POST.get("context") or next(iter(_usable_namespaces(visit)), "default")
    if fault := syntax.dns_label(namespace):
        raise BadRequest(f"That is not the name of a namespace: {fault}")
    if known.person:
        lifetime = timedelta(days=_KUBECONFIG_DAYS)
        _, token = people.create_token(plane, name, known.person.get_username(), lifetime, "Downloaded kubeconfig")
    elif not (token := known.token):
        token = sessions.begin(plane, sessions.Way.KUBECONFIG, visit.context.user, _vouched_until(visit), known.issuer)
    audit.record_change(plane, name, "get", "kubeconfigs", name, {})
    headers = {"Content-Disposition": content_disposition_header(True, "kubeconfig.yaml")}
    return HttpResponse(kubeconfig.render(url, authority, token, name, namespace), "application/yaml", headers=headers)


def _vouched_until(visit: Visit) -> datetime:
    """An issuer vouched for the person when the session began, and a proxy does with each request."""
    if visit.signed_in and visit.signed_in.session:
        return visit.signed_in.session.expires
    return sessions.from_now(visit.plane.config.sso_session_seconds)


urlpatterns = [
    path("people", users),
    path("people/user", user),
    path("account", account),
    path("account/kubeconfig", download_kubeconfig),
]
