import re
import subprocess
import uuid
from contextlib import ExitStack
from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from resources.kinds.rbac.covering import TooIntricate, uncovered
from resources.kinds.rbac.rules import Rule
from resources.registry.access import Access
from tests.support.api import Api
from tests.support.server import MANAGE, environment

RBAC = "/apis/rbac.authorization.k8s.io/v1"
NO_TOKEN = {"Authorization": None}
METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE")

# All that answers without a grant.
OPEN_TO_ALL = re.compile(r"/(version|(healthz|livez|readyz)(/ping)?|docs/|docs/assets/docs\.js)")
DISCOVERY = re.compile(
    r"/\.well-known/openid-configuration|/openid/v1/jwks|/(api(/v1)?|apis(/[^/]+){0,2}|openapi/.+|docs/schemas/.+)"
)
SELF_REVIEWS = re.compile(r"/apis/auth[a-z]+\.k8s\.io/v1/selfsubject(access|rules|)reviews(/a)?")

# With the paths from discovery, these reach every URL pattern.
# These check the caller's grants for each object that they show or write.
OWN_GRANTS = ("applies", "explanations", "histories", "previews", "restores", "searches")
OTHER_PATHS = (
    *("/version", "/healthz", "/livez", "/readyz/ping", "/docs/", "/docs/assets/docs.js", "/docs/schemas/api/v1"),
    *("/api", "/apis", "/apis/apps", "/openapi/v2", "/openapi/v3", "/openapi/v3/api/v1", "/", "/metrics", "/unknown"),
    *("/apis/unknown/v1/things", "/api/v1/namespaces/default/pods/a/exec", "/api/v1/nodes/a/proxy/b"),
    *("/settle", "/.well-known/openid-configuration", "/openid/v1/jwks"),
    *(f"/apis/controlplane.internal/v1/{plural}" for plural in (*OWN_GRANTS, "purges")),
)
PRINT_URL_PATTERNS = (
    "from controlplane.urls import urlpatterns\nfor each in urlpatterns: print(each.pattern.regex.pattern)"
)


def token_of_new_account(api, namespace):
    accounts = f"/api/v1/namespaces/{namespace}/serviceaccounts"
    api.must("POST", accounts, {"metadata": {"name": "robot"}})
    return {"Authorization": f"Bearer {api.must('POST', f'{accounts}/robot/token', {'spec': {}})['status']['token']}"}


def binding(role, *subjects):
    return {"metadata": {"name": "b"}, "roleRef": {"kind": "ClusterRole", "name": role}, "subjects": list(subjects)}


def discovered_paths(api):
    versions = [
        version["groupVersion"] for group in api.must("GET", "/apis")["groups"] for version in group["versions"]
    ]
    for root in ["/api/v1", *(f"/apis/{version}" for version in versions)]:
        yield root
        for entry in api.must("GET", root)["resources"]:
            resource, _, subresource = entry["name"].partition("/")
            collection = f"namespaces/default/{resource}" if entry["namespaced"] else resource
            if subresource:
                yield f"{root}/{collection}/a/{subresource}"
            else:
                yield from {f"{root}/{resource}", f"{root}/{collection}", f"{root}/{collection}/a"}
                yield from (f"{root}/watch/{collection}", f"{root}/{collection}?watch=true")


@pytest.mark.slow
def test_every_route_refuses_a_caller_with_no_token_and_one_with_no_grant(start_server):
    server = start_server()
    api = server.api
    no_grant = token_of_new_account(api, "default")
    # Not even this opens anything to a caller with no token.
    strangers = ({"kind": "Group", "name": "system:unauthenticated"}, {"kind": "User", "name": "system:anonymous"})
    api.must("POST", f"{RBAC}/clusterrolebindings", binding("cluster-admin", *strangers))
    paths = [*OTHER_PATHS, *discovered_paths(api)]
    patterns = subprocess.check_output(
        [*MANAGE, "shell", "--verbosity", "0", "--command", PRINT_URL_PATTERNS],
        env=environment({"CONTROLPLANE_DATA_DIR": str(server.data_dir)}),
        text=True,
    ).splitlines()

    answered = []
    for path, method in (*product(paths, METHODS), *product(OTHER_PATHS, ("HEAD", "OPTIONS"))):
        if OPEN_TO_ALL.fullmatch(path) or ("watch" in path and method != "GET"):
            continue
        granted = (method == "GET" and DISCOVERY.fullmatch(path)) or (
            method == "POST" and (SELF_REVIEWS.fullmatch(path) or path.endswith(OWN_GRANTS))
        )
        for headers in (NO_TOKEN,) if granted else (NO_TOKEN, no_grant):
            if (code := api.request(method, path, None, headers).code) != 403:
                answered.append((method, path, "no token" if headers is NO_TOKEN else "no grant", code))

    assert answered == []
    walked = [*paths, "/ui", "/ui/"]  # The web admin has a walk of its own.
    reached = {next((each for each in patterns if re.search(each, path[1:])), None) for path in walked}
    assert reached == {*patterns, None}  # No pattern takes an unknown path, which would hide a project's pages.
    assert {api.get(path, NO_TOKEN).code for path in paths if OPEN_TO_ALL.fullmatch(path)} == {200}
    assert api.get("/docs/schemas/api/v1", no_grant).code == 200
    assert api.get("/api", NO_TOKEN | {"Impersonate-User": "ann"}).code == 403


@pytest.mark.parametrize("revoked", ["rolebindings/b", "roles/r"])
def test_a_revoked_grant_stops_at_once_in_every_worker_and_ends_its_watches(server, api, namespace, revoked):
    robot, maps = token_of_new_account(api, namespace), f"/api/v1/namespaces/{namespace}/configmaps"
    rule = {"apiGroups": [""], "resources": ["configmaps"], "verbs": ["list", "watch"]}
    grant = binding("r", {"kind": "ServiceAccount", "name": "robot"}) | {"roleRef": {"kind": "Role", "name": "r"}}
    api.must("POST", f"{RBAC}/namespaces/{namespace}/roles", {"metadata": {"name": "r"}, "rules": [rule]})
    api.must("POST", f"{RBAC}/namespaces/{namespace}/rolebindings", grant)
    with ExitStack() as stack:
        clients = [stack.enter_context(Api(server.kubeconfig)) for _ in range(8)]
        assert {client.get(maps, robot).code for client in clients} == {200}
        watches = [stack.enter_context(api.watch(f"{maps}?watch=true", robot)) for _ in range(8)]
        api.must("POST", maps, {"metadata": {"name": "before"}})
        assert {next(watch)["object"]["metadata"]["name"] for watch in watches} == {"before"}

        api.must("DELETE", f"{RBAC}/namespaces/{namespace}/{revoked}")
        api.must("POST", maps, {"metadata": {"name": "after"}})

        assert {client.get(maps, robot).code for client in clients} == {403}
        assert [event for watch in watches for event in watch] == []


@pytest.mark.slow
def test_a_start_tops_up_the_default_roles_unless_they_opt_out(start_server):
    server = start_server()
    roles, own = f"{RBAC}/clusterroles", {"verbs": ["get"], "nonResourceURLs": ["/own"]}
    before = {role["metadata"]["name"]: role for role in server.api.must("GET", roles)["items"]}
    opt_out = {"annotations": {"rbac.authorization.kubernetes.io/autoupdate": "false"}}
    server.api.must("PATCH", f"{roles}/system:discovery", {"rules": [own]})
    server.api.must("PATCH", f"{roles}/system:basic-user", {"metadata": opt_out, "rules": [own]})
    server.api.must("PATCH", f"{RBAC}/clusterrolebindings/system:discovery", {"subjects": []})
    server.api.must("DELETE", f"{roles}/cluster-admin")

    server.restart()

    after = {role["metadata"]["name"]: role for role in server.api.must("GET", roles)["items"]}
    assert after["system:discovery"]["rules"] == [own, *before["system:discovery"]["rules"]]
    assert after["system:basic-user"]["rules"] == [own]
    assert after["cluster-admin"]["rules"] == before["cluster-admin"]["rules"]
    assert after["admin"] == before["admin"]
    assert server.api.get("/api", {"Impersonate-User": "ann"}).code == 200


def test_view_grants_nothing_about_secrets(api):
    rules = api.must("GET", f"{RBAC}/clusterroles/view")["rules"]

    resources = {resource.partition("/")[0] for rule in rules for resource in rule["resources"]}

    assert "pods" in resources
    assert not resources & {"secrets", "*"}


def test_an_admin_of_a_namespace_may_write_a_rule_of_a_billion_combinations(api, namespace):
    user, words = f"ann-{uuid.uuid4()}", [f"w{number}" for number in range(1000)]
    api.must("POST", f"{RBAC}/namespaces/{namespace}/rolebindings", binding("admin", {"kind": "User", "name": user}))
    rule = {"verbs": words, "apiGroups": words, "resources": words}
    roles = f"{RBAC}/namespaces/{namespace}/roles"
    api.must("POST", roles, {"metadata": {"name": "r"}, "rules": [rule]})
    own = {"metadata": {"name": "own"}, "roleRef": {"kind": "Role", "name": "r"}}
    api.must("POST", f"{RBAC}/namespaces/{namespace}/rolebindings", binding("r", {"kind": "User", "name": user}) | own)

    def code_for(name, changes):
        return api.post(roles, {"metadata": {"name": name}, "rules": [rule | changes]}, {"Impersonate-User": user}).code

    assert code_for("within", {"resourceNames": words}) == 201
    assert code_for("beyond", {"verbs": [*words, "other"]}) == 403


def test_a_comparison_with_no_short_cut_is_given_up():
    words = [f"w{number}" for number in range(100)]
    everything = dict.fromkeys(("verbs", "apiGroups", "resources", "resourceNames"), words)
    held = [dict.fromkeys(everything, words[:at] + words[at + 1 :]) for at in range(len(words))]

    with pytest.raises(TooIntricate):
        list(uncovered(held, [everything]))


def some(*values, least=1):
    return st.lists(st.sampled_from(values), min_size=least, max_size=3)


RULES = st.fixed_dictionaries(
    {
        "verbs": some("get", "list", "*"),
        "apiGroups": some("", "apps", "*"),
        "resources": some("pods", "pods/scale", "*/scale", "*"),
        "resourceNames": some("a", "b", least=0),
    }
) | st.fixed_dictionaries({"verbs": some("get", "*"), "nonResourceURLs": some("/a", "/a/*", "/a/b", "*")})
REQUESTS = [
    *(
        Access(verb, group, "v1", resource, subresource, "", name)
        for verb, group, resource, subresource, name in product(
            ("get", "list", "x"), ("", "apps", "x"), ("pods", "x"), ("", "scale"), ("a", "b", "x")
        )
    ),
    *(Access(verb, path=path) for verb, path in product(("get", "x"), ("/a", "/a/b", "/a/x", "/x"))),
]


@settings(derandomize=True, deadline=None, max_examples=100)
@given(st.lists(RULES, max_size=8), RULES)
def test_rules_cover_another_exactly_if_they_allow_every_request_that_it_does(held, wanted):
    rules, asked = list(map(Rule.of, held)), filter(Rule.of(wanted).allows, REQUESTS)

    allowed = all(any(rule.allows(access) for rule in rules) for access in asked)

    assert list(uncovered(held, [wanted])) == ([] if allowed else [wanted])
