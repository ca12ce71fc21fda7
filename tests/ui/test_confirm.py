"""A confirmation does what was reviewed, once, or nothing."""

import re
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import pytest
from playwright.sync_api import Error, expect

from controlplane.ui import labelled
from resources.kinds.protection import ANNOTATION
from tests.support.waiting import PATIENCE_SECONDS, eventually
from tests.support.webhook_server import WebhookServer
from tests.ui.browsing import press
from tests.ui.visitor import Visitor, send, signed_in, visit

MAP = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {}\ndata:\n  colour: {}\n"


def review(visitor, namespace, text):
    return send(visitor, "/ui/apply", action="review", namespace=namespace, text=text)


@pytest.fixture
def admin(server):
    return signed_in(server, server.api.token)


@pytest.fixture
def maps(namespace):
    return f"/api/v1/namespaces/{namespace}/configmaps"


def account(api, server, namespace, name, *verbs):
    rbac = f"/apis/rbac.authorization.k8s.io/v1/namespaces/{namespace}"
    accounts, named = f"/api/v1/namespaces/{namespace}/serviceaccounts", {"metadata": {"name": name}}
    api.must("POST", accounts, named)
    api.must("POST", f"{rbac}/roles", named | {"rules": [{"apiGroups": [""], "resources": ["*"], "verbs": verbs}]})
    subject = {"kind": "ServiceAccount", "name": name, "namespace": namespace}
    api.must("POST", f"{rbac}/rolebindings", named | {"roleRef": {"kind": "Role", "name": name}, "subjects": [subject]})
    return signed_in(server, api.must("POST", f"{accounts}/{name}/token", {"spec": {}})["status"]["token"])


@contextmanager
def webhook(api, namespace, folder, allows):
    """`allows` judges each write to a ConfigMap that is no dry run."""

    def answer(asked):
        request = asked["request"]
        allowed = request["dryRun"] or allows(request)
        return asked | {"response": {"uid": request["uid"], "allowed": allowed, "status": {"message": "not today"}}}

    path = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations"
    with WebhookServer(folder, answer) as running:
        hook = {
            "name": "gate.example.com",
            "clientConfig": running.client_config,
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace}},
            "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "resources": ["configmaps"], "operations": ["*"]}],
            "sideEffects": "None",
            "admissionReviewVersions": ["v1"],
        }
        api.must("POST", path, {"metadata": {"name": namespace}, "webhooks": [hook]})
        try:
            yield
        finally:
            api.must("DELETE", f"{path}/{namespace}")


def test_apply_reviews_again_if_an_object_has_appeared_and_applies_once(admin, api, namespace, maps):
    shown = review(admin, namespace, MAP.format("settings", "red"))
    assert "1 to create" in shown.text
    api.must("POST", maps, {"metadata": {"name": "settings"}, "data": {"size": "big"}})

    shown = shown.submit(action="save")
    assert "Nothing was applied, because ConfigMap settings has changed" in shown.text
    assert "1 to change" in shown.text
    assert api.must("GET", f"{maps}/settings")["data"] == {"size": "big"}

    done = shown.submit(action="save")
    api.must("PATCH", f"{maps}/settings", {"data": {"colour": "green"}})
    for again in (shown.submit(action="save"), visit(admin, done.address)):
        assert "Applied: 1 configured" in again.text
    assert api.must("GET", f"{maps}/settings")["data"] == {"size": "big", "colour": "green"}


def test_each_person_manages_their_own_fields(admin, api, server, namespace, maps):
    ann = account(api, server, namespace, "ann", "get", "create", "patch")
    review(ann, namespace, MAP.format("settings", "red")).submit(action="save")
    manager = api.must("GET", f"{maps}/settings")["metadata"]["managedFields"][0]["manager"]
    assert manager == f"controlplane-ui/system:serviceaccount:{namespace}:ann"
    assert f'conflict with "{manager}"' in review(admin, namespace, MAP.format("settings", "blue")).text

    api.must("PATCH", f"{maps}/settings?fieldManager={manager}", {"data": {"colour": "edited"}})
    assert "Applied: 1 configured" in review(ann, namespace, MAP.format("settings", "pink")).submit(action="save").text

    bob = account(api, server, namespace, "bob", "get", "create")
    assert ["Apply YAML" in visit(each, "/ui/overview").text for each in (ann, bob)] == [True, False]
    assert "takes the verb patch" in visit(bob, "/ui/apply").text


@pytest.mark.parametrize(
    ("second", "fault"),
    [
        pytest.param(MAP.format("Bad_1", "red"), 'Line 13 Document 2: ConfigMap "Bad_1"', id="field"),
        pytest.param("kind: Nonsense\n", "Line 10 Document 2: Nonsense", id="object"),
        pytest.param("just words\n", "Line 10 Document 2: each document", id="no-object"),
        pytest.param("a: 1\nkind: A\nkind: B\n", "Line 11 Document 2: kind is given more than once", id="twice"),
        pytest.param(
            "apiVersion: v1\nkind: ConfigMapList\nitems:\n- metadata: {name: a}\n- metadata: {name: B}\n",
            'Line 14 Document 2: ConfigMap "B"',
            id="item",
        ),
    ],
)
def test_a_fault_in_a_pasted_set_names_its_document_and_line(admin, namespace, second, fault):
    assert fault in review(admin, namespace, f"{MAP.format('good', 'red')}---\n# empty\n---\n{second}").text


def test_deleting_a_selection_tells_what_became_of_each(admin, api, namespace, maps, tmp_path):
    extras = {"plain": {}, "held": {"finalizers": ["example.com/hold"]}, "refused": {}, "safe": {}}
    extras["safe"] = {"annotations": {ANNOTATION: "true"}}
    for name, metadata in extras.items():
        api.must("POST", maps, {"metadata": {"name": name, **metadata}})
    shown = send(admin, "/ui/kinds/configmaps/delete", object=[f"{namespace}/{name}" for name in extras])
    owner = {"apiVersion": "v1", "kind": "ConfigMap", "name": "plain"}
    owner["uid"] = api.must("GET", f"{maps}/plain")["metadata"]["uid"]
    api.must("POST", maps, {"metadata": {"name": "newcomer", "ownerReferences": [owner]}})
    shown = shown.submit(confirm="yes", typed="3 configmaps")
    assert "Nothing was deleted, because plain, or what would go too, has changed" in shown.text

    with webhook(api, namespace, tmp_path, lambda request: request["name"] != "refused"):
        done = shown.submit(confirm="yes", typed="3 configmaps")

    assert "1 deleted, 1 still terminating, 2 not deleted" in done.text
    assert re.search(
        r"Deleted 1 \S+/plain Still terminating 1 \S+/held .*/refused .*not today.*/safe .*protect", done.text
    )
    assert shown.submit(confirm="yes", typed="3 configmaps").text == done.text


@pytest.mark.parametrize("page", ["apply", "delete", "go-back", "finalizer"])
def test_a_change_while_the_confirmation_is_in_admission_is_not_lost(admin, api, namespace, maps, tmp_path, page):
    metadata = {"name": "settings", "finalizers": ["example.com/hold"]}
    first = api.must("POST", maps, {"metadata": metadata, "data": {"size": "1"}})["metadata"]["resourceVersion"]
    api.must("PATCH", f"{maps}/settings", {"data": {"size": "2"}})
    address = f"/ui/objects/configmaps/{namespace}/settings/{page}?revision={first}&name=example.com/hold"
    shown = review(admin, namespace, MAP.format("settings", "red")) if page == "apply" else visit(admin, address)
    theirs = []

    def change_it_meanwhile(_):
        if not theirs:
            theirs.append(None)
            theirs.append(api.must("PATCH", f"{maps}/settings", {"data": {"size": "3"}}))
        return True

    with webhook(api, namespace, tmp_path, change_it_meanwhile):
        assert "has changed since you looked" in shown.submit(action="save", confirm="yes").text
    assert api.must("GET", f"{maps}/settings") == theirs[1]


def test_a_second_click_waits_for_a_first_that_hangs_in_a_webhook(admin, api, namespace, maps, tmp_path):
    api.must("POST", maps, {"metadata": {"name": "settings"}})
    visit(admin, f"/ui/objects/configmaps/{namespace}/settings/delete").submit(confirm="yes")
    link = re.search(r"/ui/\S*deleted/\d+", visit(admin, f"/ui/deleted?namespace={namespace}").main)[0]
    shown, calls, freed = visit(admin, link), [], threading.Event()
    with webhook(api, namespace, tmp_path, lambda _: False):
        shown = shown.submit()
    assert re.search("Nothing was restored.*not today", shown.text)

    def hang(request):
        calls.append(request)
        return freed.wait(PATIENCE_SECONDS)

    with webhook(api, namespace, tmp_path, hang), ThreadPoolExecutor() as threads:
        clicks = [threads.submit(shown.submit) for _ in range(2)]
        eventually(lambda: calls)
        freed.set()
        ends = [click.result() for click in clicks]
    assert [end.address.partition("?")[0] for end in ends] == [f"/ui/objects/configmaps/{namespace}/settings/"] * 2
    assert "Restored ConfigMap settings." in shown.submit().text
    assert len(calls) == 1


def test_going_back_sees_a_secret_rotated_since_and_any_two_revisions_compare(admin, api, namespace):
    path, address = f"/api/v1/namespaces/{namespace}/secrets", f"/ui/objects/secrets/{namespace}/db"
    first = api.must("POST", path, {"metadata": {"name": "db"}, "data": {"a": "MQ=="}})["metadata"]["resourceVersion"]
    api.must("PATCH", f"{path}/db", {"data": {"a": "Mg=="}, "metadata": {"labels": {"since": "second"}}})
    shown = visit(admin, f"{address}/go-back?revision={first}")
    third = api.must("PATCH", f"{path}/db", {"data": {"a": "Mw=="}})["metadata"]["resourceVersion"]

    shown = shown.submit()
    assert "Secret db has changed since you looked" in shown.text
    assert api.must("GET", f"{path}/db")["data"] == {"a": "Mw=="}
    assert "Went back" in shown.submit().text
    assert api.must("GET", f"{path}/db")["data"] == {"a": "MQ=="}

    compared = visit(admin, f"{address}/compare?from={first}&to={third}").text
    assert "+ since: second" in compared
    assert "+ a: (hidden, new value)" in compared
    assert "History has no revision 1 of" in visit(admin, f"{address}/compare?from=1&to={third}").text


@pytest.fixture(params=["one server", "two replicas"])
def site(request, start_server, open_page, tmp_path):
    """A page and an API client. With replicas on PostgreSQL, the browser reads from one and posts to the other.

    `open_page` comes after `start_server` so that it ends first: a live page that outlasts its server logs an error.
    """
    if request.param == "one server":
        server = request.getfixturevalue("server")
        return open_page(server.api.token), server.api
    env = {"DATABASE_URL": request.getfixturevalue("postgres").new_database(), "CONTROLPLANE_KEYS_DIR": str(tmp_path)}
    first, second = (start_server(env=env).api for _ in range(2))
    page = open_page(first.token, first.url)

    def post_to_second(route):
        asked = route.request
        if asked.method != "POST" or b"map.yaml" in (asked.post_data_buffer or b"map.yaml"):
            route.continue_()  # Playwright cannot read an uploaded file back.
            return
        headers = asked.all_headers() | {"origin": second.url, "referer": second.url}
        reply = route.fetch(url=asked.url.replace(first.url, second.url), headers=headers, max_redirects=0)
        with suppress(Error):  # The browser has dropped the first of two clicks.
            route.fulfill(response=reply)

    page.route("**/ui/**", post_to_second)
    return page, first


@pytest.mark.slow
def test_double_clicks_reloads_and_back_neither_fail_nor_act_twice(site):
    page, api = site
    maps = f"/api/v1/namespaces/{(namespace := api.create_namespace())}/configmaps"

    def click_twice(name):
        """The browser drops the first request for the second."""
        button = page.get_by_role("button", name=name)
        button.wait_for()
        page.wait_for_load_state()  # A form that a script sends before then takes its page's place in the history.
        button.evaluate("button => { button.click(); setTimeout(() => button.click(), 10); }")

    page.goto(f"/ui/namespaces/{namespace}/apply")
    page.get_by_label("Files").set_input_files(
        {"name": "map.yaml", "mimeType": "text/yaml", "buffer": MAP.format("settings", "red").encode()}
    )
    page.get_by_role("button", name="Review changes").click()
    click_twice("Confirm")
    expect(page.get_by_text("Applied: 1 created")).to_be_visible()
    api.must("PATCH", f"{maps}/settings", {"data": {"colour": "blue"}})
    page.reload()
    expect(page.get_by_text("Applied: 1 created")).to_be_visible()

    page.goto(f"/ui/objects/configmaps/{namespace}/settings/history")
    press(page, "Compare")
    expect(page.locator(".diff .added")).to_have_text(["+  colour: blue"])
    page.go_back()
    page.get_by_role("button", name="Go back to this").click()
    click_twice("Go back to revision")
    expect(page.get_by_text("Went back to revision")).to_be_visible()
    page.wait_for_load_state()
    page.go_back()
    expect(page.get_by_text("already as it was then")).to_be_visible()

    page.goto(f"/ui/objects/configmaps/{namespace}/settings/delete")
    click_twice("Delete")
    expect(page.get_by_text("Deleted ConfigMap settings.")).to_be_visible()
    page.get_by_role("link", name="Recently deleted").click()
    page.get_by_role("link", name="Restore settings").click()
    click_twice("Restore")
    expect(page.get_by_text("Restored ConfigMap settings.")).to_be_visible()


def test_what_the_first_releases_page_applied_is_inherited(admin, api, namespace, maps):
    body = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}, "data": {"colour": "red", "old": "x"}}
    applying = {"Content-Type": "application/apply-patch+yaml"}
    assert api.request("PATCH", f"{maps}/a?fieldManager=controlplane-ui", body, applying).code == 201

    review(admin, namespace, MAP.format("a", "blue")).submit(action="save")

    assert api.must("GET", f"{maps}/a")["data"] == {"colour": "blue"}


def test_apply_warns_of_plain_text_among_a_secrets_data(admin, namespace):
    text = "apiVersion: v1\nkind: Secret\nmetadata: {name: a}\ndata: {password: changeme}\n"

    assert "data[password]: This would be stored as 6 binary bytes" in review(admin, namespace, text).text


def test_an_edit_is_not_saved_to_another_object_of_the_same_name(admin, api, namespace, maps):
    api.must("POST", maps, body := {"metadata": {"name": "a"}, "data": {"colour": "red"}})
    shown = visit(admin, f"/ui/objects/configmaps/{namespace}/a/edit").submit(
        action="review", text=MAP.format("a", "b").replace("  name", f"  namespace: {namespace}\n  name")
    )
    api.must("DELETE", f"{maps}/a")
    api.must("POST", maps, body)

    assert "another has its name" in shown.submit(action="save").text
    assert api.must("GET", f"{maps}/a")["data"] == {"colour": "red"}


def test_no_sign_in_is_held_as_a_draft_and_signing_out_ends_a_tokens_session(admin, server):
    stranger, copy = Visitor(server), Visitor(server)
    assert stranger.send("POST", "/ui/sign-in", token=server.api.token, draft_owner="x").code == 403

    copy.cookies = dict(admin.cookies)
    assert copy.send("GET", "/ui/").code == 200
    admin.post("/ui/sign-out")
    assert copy.send("GET", "/ui/").code == 303


def test_a_review_warns_of_a_controller_and_of_a_key_that_yaml_renames(admin, api, namespace, maps):
    uid = api.must("POST", maps, {"metadata": {"name": "boss"}})["metadata"]["uid"]
    owner = {"apiVersion": "v1", "kind": "ConfigMap", "name": "boss", "uid": uid, "controller": True}
    api.must("POST", maps, {"metadata": {"name": "a", "ownerReferences": [owner]}})
    text = f"apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: a, namespace: {namespace}}}\ndata: {{on: x, 'no': z}}\n"

    form = visit(admin, f"/ui/objects/configmaps/{namespace}/a/edit")
    shown = form.submit(action="review", text=text)

    assert all("The ConfigMap boss manages this" in each.text for each in (form, shown))
    assert "The key on is stored as true" in shown.text
    assert "The key no" not in shown.text


def test_an_edit_of_a_spec_is_reviewed_as_labelled_fields():
    schema = {"properties": {"spec": {"properties": {"sizeGb": {"title": "Size"}}}}}
    old, new = ({"metadata": {}, "spec": {"sizeGb": size, "same": 1}} for size in (1, 2))

    (size,) = labelled.changes(old, new, schema).members

    assert (size.label, [(each.label, each.text) for each in size.members]) == ("Size", [("Was", "1"), ("Now", "2")])
    assert labelled.changes(old, new | {"metadata": {"labels": {"a": "b"}}}, schema) is None
