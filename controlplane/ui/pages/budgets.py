"""Disruption budgets, the pods that they cover, and evicting one."""

import hashlib

import orjson
from django.core.paginator import Paginator
from django.http import HttpResponse
from django.urls import path

from controlplane.lifecycle.targets import Target
from controlplane.ui import links, submissions
from controlplane.ui.visit import Visit, page
from resources.kinds import budgets
from resources.machinery import meta
from resources.machinery.conditions import find_condition
from resources.machinery.errors import BadRequest, StatusError, TooManyRequests
from resources.machinery.meta import Object, dig
from resources.machinery.names import POD_DISRUPTION_BUDGETS, PODS, ObjectKey
from resources.registry.access import Access

_PAGE = 10
_PODS_LISTED = 25


@page("GET", "POST")
@submissions.once
def overview(visit: Visit) -> HttpResponse:
    refusal = None
    if visit.request.method == "POST":
        form = visit.request.POST
        pod = visit.target(PODS.group_resource, form.get("namespace", ""), form.get("pod", ""))
        try:
            _evict(visit, pod.key, form.get("uid", ""))
        except StatusError as error:
            refusal = {"pod": pod.key.name, "message": error.message, "by_budget": isinstance(error, TooManyRequests)}
        else:
            return visit.redirect(visit.address, f"Evicted pod {pod.key.name}.")
    resource = visit.resource(POD_DISRUPTION_BUDGETS.group_resource)
    namespaces = visit.scope.where("list", resource) or [visit.namespace]  # where it is refused, with the reason
    found = [budget for namespace in namespaces for budget in visit.client.list(resource.name, namespace)]
    shown = Paginator(found, _PAGE).get_page(visit.request.GET.get("page"))
    cards = [_card(visit, budget) for budget in shown]
    digest = hashlib.sha256(orjson.dumps([cards, len(found)])).hexdigest()[:16]
    if visit.is_partial and visit.request.GET.get("seen") == digest:
        return HttpResponse(status=204)
    new = links.to_kind(resource.name, "new") if visit.scope.where("create", resource) else ""
    return visit.render("budgets.html", cards=cards, shown=shown, digest=digest, refusal=refusal, new=new)


def _evict(visit: Visit, key: ObjectKey, uid: str) -> None:
    eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": key._asdict()}
    with visit.audited(Access.to("create", PODS, key, "eviction")):
        visit.client.create(PODS, eviction | {"deleteOptions": {"preconditions": {"uid": uid}}}, subresource="eviction")


def _card(visit: Visit, budget: Object) -> Object:
    key, status, condition = meta.key_of(budget), budget["status"], find_condition(budget, budgets.CONDITION) or {}
    # The bar is as long as the largest of the three.
    whole = max(status["currentHealthy"], status["desiredHealthy"], status["expectedPods"], 1)
    card = {
        "reference": Target(visit.context.catalog[POD_DISRUPTION_BUDGETS], key).reference,
        "spec": budget.get("spec", {}),
        "status": status,
        "counted": status.get("observedGeneration", 0) >= budget["metadata"]["generation"],
        "trouble": condition.get("message") if condition.get("reason") == budgets.SYNC_FAILED else "",
        "healthy_percent": round(100 * status["currentHealthy"] / whole, 1),
        "required_percent": round(100 * status["desiredHealthy"] / whole, 1),
        "may_list_pods": visit.may("list", visit.context.catalog[PODS], key._replace(name="")),
    }
    try:
        selector = budgets.selector_of(budget)
    except BadRequest as error:
        return card | {"trouble": error.message}
    if selector is None:
        return card
    pods = visit.client.list(PODS, key.namespace, labels=selector) if card["may_list_pods"] else []
    return card | {
        "selector": str(selector) or "every pod in the namespace",
        "pods": [_pod(visit, pod) for pod in pods[:_PODS_LISTED]],
        "covered": len(pods),
        "all_pods": links.to_kind(PODS, namespace=key.namespace, labels=str(selector)),
    }


def _pod(visit: Visit, pod: Object) -> Object:
    target = Target(visit.context.catalog[PODS], meta.key_of(pod))
    leaving, healthy, phase = meta.is_terminating(pod), budgets.is_healthy(pod), dig(pod, "status", "phase")
    return target.reference | {
        "uid": pod["metadata"]["uid"],
        "node": pod["spec"].get("nodeName", ""),
        "healthy": healthy,
        "state": "Terminating" if leaving else "Ready" if healthy else "Not ready" if phase == "Running" else phase,
        "may_evict": not leaving and visit.may("create", target.resource, target.key, "eviction"),
    }


urlpatterns = [path("budgets", overview)]
