"""Who holds which role, a form that grants one, and what a user or a group may do."""

from django.core.paginator import Paginator
from django.http import HttpResponse, QueryDict
from django.urls import path

from controlplane.auth import people, sessions
from controlplane.auth.authentication import ADMIN
from controlplane.auth.identity import AUTHENTICATED
from controlplane.ui import abilities, links, navigation, roles, submissions
from controlplane.ui.roles import Grant, RoleRef, Subject
from controlplane.ui.visit import Visit, page
from resources.machinery import meta, syntax
from resources.machinery.errors import BadRequest, Forbidden, StatusError
from resources.machinery.meta import Object
from resources.machinery.names import CLUSTER_ROLE_BINDINGS, ROLE_BINDINGS, ObjectKey
from resources.registry.access import Access, User, account_named, service_account

_PER_PAGE = 50
_LONGEST_NAME = 1024
_NAMES_SUGGESTED = 500
_NAMESPACES_EXPLAINED = 20


@page("GET", "POST")
@submissions.once
def access(visit: Visit) -> HttpResponse:
    form, fault, text = visit.request.POST, "", visit.request.GET.get("q", "").strip()
    if visit.request.method == "POST":
        try:
            return visit.redirect(visit.address, _change(visit, form))
        except StatusError as error:
            fault = error.message
    if not (readable := _readable(visit)) and not fault:
        raise Forbidden("Only those who may list a namespace's role bindings can see who has access to it.")
    held = roles.grants(visit, readable) | roles.cluster_grants(visit)
    found = [grant for grant in held if text.lower() in f"{grant.subject.name} {grant.role.name}".lower()]
    shown = Paginator(found, _PER_PAGE).get_page(visit.request.GET.get("page"))
    open_to = [name for name in visit.namespaces if _may(visit, "create", name) and _may(visit, "list", name)]
    namespace = visit.namespace or (open_to[0] if len(open_to) == 1 else "")
    return visit.render(
        "access.html",
        shown=shown,
        rows=[(each, _links(held[each]), roles.may_withdraw(visit, each, held[each])) for each in shown],
        text=text,
        open_to=open_to,
        namespace=namespace,
        roles=roles.grantable(visit, namespace) if namespace in open_to else [],
        names=people.api_names(visit.plane, _NAMES_SUGGESTED) if visit.context.allows(navigation.EVERYTHING) else [],
        may_review=any(_may_review(visit, name) for name in readable),
        fault=fault,
        typed=form if form.get("action") == "grant" else {},
    )


def _change(visit: Visit, form: QueryDict) -> str:
    """Both changes are safe to repeat. Returns the notice."""
    kind, _, name = form.get("role", "").partition("/")
    grant = Grant(form.get("in", ""), _subject(form), RoleRef(kind, name))
    if syntax.dns_label(grant.namespace) or kind not in ("Role", "ClusterRole"):
        raise BadRequest("Choose a namespace and a role.")
    who, what = f"The {grant.subject.kind.lower()} {grant.subject.name}", f"the role {name} in {grant.namespace}"
    if form.get("action") == "withdraw":
        roles.withdraw(visit, grant)
        return f"{who} no longer holds {what} by a binding of their own."
    if form.get("action") != "grant":
        raise BadRequest("The form asks for nothing that this page does.")
    roles.grant(visit, grant._replace(subject=grant.subject._replace(name=grant.subject.name.strip())))
    remark = _as_user(visit, grant.subject)[1] if visit.context.allows(navigation.EVERYTHING) else ""
    return f"{who} now holds {what}. {remark}".strip()


def _subject(given: QueryDict) -> Subject:
    subject = Subject(given.get("kind", ""), given.get("name", ""))
    if subject.kind not in ("User", "Group") or not subject.name.strip() or len(subject.name) > _LONGEST_NAME:
        raise BadRequest(f"Name a user or a group, in at most {_LONGEST_NAME} characters.")
    return subject


@page("GET")
def what_they_may_do(visit: Visit) -> HttpResponse:
    """With no name, about the visitor."""
    context, query = visit.context, visit.request.GET
    subject = _subject(query) if "name" in query else Subject("User", context.user.name)
    is_self = subject == ("User", context.user.name)
    user, remark = (context.user, "") if is_self else _as_user(visit, subject)
    candidates = [visit.namespace] if visit.namespace else [*visit.namespaces, ""]
    if not (places := [name for name in candidates if is_self or _may_review(visit, name)]):
        raise Forbidden("Only a namespace's administrators may see what others can do in it.")
    if not visit.namespace and "" in places:
        places = [*visit.scope.with_roles_of(user), ""]
    held = roles.grants(visit, _readable(visit)) | roles.cluster_grants(visit)
    return visit.render(
        "abilities.html",
        section=links.to_page("access"),
        subject=subject,
        is_self=is_self,
        remark=remark,
        through=[grant for grant in held if grant.subject.covers(user)],
        places=[(name, abilities.of(context, user, name)) for name in places[:_NAMESPACES_EXPLAINED]],
        left_out=len(places[_NAMESPACES_EXPLAINED:]),
    )


def _as_user(visit: Visit, subject: Subject) -> tuple[User, str]:
    """As whom a subject acts, and a remark on that. Only a cluster administrator learns of users and groups."""
    if subject.kind == "Group":
        return User("", (subject.name, AUTHENTICATED)), ""
    if account := account_named(subject.name):
        return User(subject.name, (*service_account(account).groups, AUTHENTICATED)), ""
    if not visit.context.allows(navigation.EVERYTHING):
        return User(subject.name, (AUTHENTICATED,)), "Roles that they hold through a group are not shown."
    if user := ADMIN if subject.name == ADMIN.name else people.api_user_named(visit.plane, subject.name):
        return user, ""
    if latest := sessions.live(visit.plane, subject.name).last():
        user, remark = User(subject.name, tuple(latest.user["groups"])), "Their groups are those of their last sign-in."
    else:
        user = User(subject.name, (AUTHENTICATED,))
        remark = "No enabled user has that name here, and nobody is signed in under it, so their groups are unknown."
    return user, remark


def _readable(visit: Visit) -> list[str]:
    """Where the visitor may list bindings, within the chosen namespace. "" stands for all at once."""
    return visit.scope.where("list", visit.context.catalog[ROLE_BINDINGS])


def _may(visit: Visit, verb: str, namespace: str) -> bool:
    return visit.context.allows(Access.to(verb, ROLE_BINDINGS, ObjectKey(namespace, "")))


def _may_review(visit: Visit, namespace: str) -> bool:
    """The page tells what access reviews would, so it takes the same permission."""
    review = Access("create", "authorization.k8s.io", resource="subjectaccessreviews")
    local = review._replace(resource="localsubjectaccessreviews", namespace=namespace)
    return visit.context.allows(review) or (bool(namespace) and visit.context.allows(local))


def _links(bindings: list[Object]) -> list[navigation.Link]:
    return [
        navigation.Link(key.name, links.to_object(ROLE_BINDINGS if key.namespace else CLUSTER_ROLE_BINDINGS, key))
        for key in map(meta.key_of, bindings)
    ]


urlpatterns = [path("access", access), path("access/abilities", what_they_may_do)]
