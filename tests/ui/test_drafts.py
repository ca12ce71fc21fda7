"""The YAML editor, and all the ways in which a draft could be lost."""

import base64
import html
import re
import sqlite3
from contextlib import closing

import pytest
from playwright.sync_api import expect

from tests.support.tenants import editor_token
from tests.support.waiting import eventually
from tests.support.webhook_server import WebhookServer
from tests.ui.browsing import press, wait_for_ace
from tests.ui.visitor import Visitor

HOOKS = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations"


def encoded(text):
    return base64.b64encode(text.encode()).decode()


def fields(reply):
    """What a browser would send from the page's hidden fields and its text area."""
    found = re.findall(r'<input type="hidden" name="(\w+)" value="([^"]*)"', reply.body)
    found += re.findall(r'(?s)<textarea id="(text)"[^>]*>\n(.*?)</textarea>', reply.body)
    return {name: html.unescape(value) for name, value in found}


def send(visitor, address, reply, action, **changes):
    return visitor.send("POST", address, **fields(reply) | {"action": action} | changes)


def signed_in(server, token):
    visitor = Visitor(server)
    visitor.post("/ui/sign-in", token=token)
    return visitor


def expire_sessions(server, namespace):
    with closing(sqlite3.connect(server.data_dir / "db.sqlite3")) as database, database:
        database.execute(
            "UPDATE controlplane_session SET expires = created WHERE username LIKE ?", [f"%:{namespace}:%"]
        )


def stored_drafts(page):
    return [key for key in page.evaluate("Object.keys(sessionStorage)") if key.startswith("draft")]


def sign_in(page, token):
    page.get_by_label("Token").fill(token)
    press(page, "Sign in with the token")


@pytest.fixture
def login(server, api, namespace):
    """A Secret's path, its edit page's address, the administrator, and that page in YAML."""
    path, address = f"/api/v1/namespaces/{namespace}/secrets", f"/ui/objects/secrets/{namespace}/login/edit"
    api.must("POST", path, {"metadata": {"name": "login"}, "data": {"password": encoded("first")}})
    visitor = signed_in(server, api.token)
    return (
        f"{path}/login",
        address,
        visitor,
        send(visitor, address, visitor.send("GET", address), "yaml", reviewed="on"),
    )


@pytest.mark.parametrize(("choice", "kept"), [("mine", "mine"), ("theirs", "rotated")])
def test_string_data_conflicts_with_a_rotation_of_the_same_key(api, login, choice, kept):
    path, address, visitor, form = login
    text = fields(form)["text"] + "stringData: {password: mine, user: me}\n"
    review = send(visitor, address, form, "review", text=text)
    api.must("PUT", path, {"metadata": {"name": "login"}, "data": {"password": encoded("rotated")}})

    conflict = send(visitor, address, review, "save")
    assert "You both changed <code>data.password</code>." in conflict.body
    review = send(visitor, address, conflict, choice)
    assert encoded("rotated") not in conflict.body + review.body
    assert "user: me" in fields(review)["text"]
    assert [send(visitor, address, review, "save").code for _ in range(2)] == [303, 303]
    assert api.must("GET", path)["data"] == {"password": encoded(kept), "user": encoded("me")}


def test_plain_text_under_data_is_refused_unless_it_is_said_to_be_binary(api, login):
    path, address, visitor, form = login

    def typed(value, **changes):
        text = re.sub(r"\(hidden \w+\)", value, fields(form)["text"])
        return send(visitor, address, form, "review", text=text, **changes)

    assert "This would be stored as 6 binary bytes" in typed("changeme").body
    assert "This is not base64" in typed("change me!", binary="on").body
    assert "Review the changes" in typed(encoded("changeme")).body
    assert send(visitor, address, typed("changeme", binary="on"), "save").code == 303
    assert api.must("GET", path)["data"] == {"password": "changeme"}


def test_a_draft_sent_after_the_session_ended_waits_for_its_owner(server, api, namespace):
    token, address = editor_token(api, namespace), f"/ui/kinds/secrets/new?namespace={namespace}"
    text = "apiVersion: v1\nkind: Secret\nmetadata: {name: late}\nstringData: {password: '\"><b>mine'}\n"
    visitor = signed_in(server, token)
    review = send(visitor, address, visitor.send("GET", address), "review", mode="yaml", text=text)
    expire_sessions(server, namespace)

    held = send(visitor, address, review, "save")
    assert "Your session has ended" in held.body
    assert "<b>" not in held.body
    visitor.post("/ui/sign-in", token=api.token)
    refused = send(visitor, address, held, "back")
    assert (refused.code, "mine" in refused.body) == (403, False)

    visitor.post("/ui/sign-in", token=token)
    assert '"><b>mine' in fields(send(visitor, address, held, "back"))["text"]
    stale = send(visitor, address, held, "save", csrfmiddlewaretoken="x" * 64)  # A project's login replaces the token.
    assert "The form was out of date" in stale.body
    assert '"><b>mine' in fields(send(visitor, address, stale, "back"))["text"]
    assert api.get(f"/api/v1/namespaces/{namespace}/secrets/late").code == 404


@pytest.mark.slow
def test_a_draft_survives_a_webhook_that_refuses_or_hangs(server, api, namespace, tmp_path):
    def refuse(review):
        response = {"uid": review["request"]["uid"], "allowed": False, "status": {"message": "not today"}}
        return {"apiVersion": review["apiVersion"], "kind": review["kind"], "response": response}

    visitor, address = signed_in(server, api.token), f"/ui/kinds/configmaps/new?namespace={namespace}"
    text = f"apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: notes, namespace: {namespace}}} # mine\n"
    review = send(visitor, address, visitor.send("GET", address), "review", mode="yaml", text=text)
    with WebhookServer(tmp_path, refuse) as webhook:
        hook = {
            "name": "drafts.example.com",
            "clientConfig": webhook.client_config,
            "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["*"], "resources": ["configmaps"]}],
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace}},
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
            "timeoutSeconds": 30,
        }
        api.must("POST", HOOKS, {"metadata": {"name": namespace}, "webhooks": [hook]})
        try:
            refused = send(visitor, address, review, "save")
            api.must("PATCH", f"{HOOKS}/{namespace}", {"webhooks": [hook | {"timeoutSeconds": 1}]})
            webhook.answer = lambda _: webhook.closed.wait()
            hung = send(visitor, address, review, "save")
        finally:
            api.delete(f"{HOOKS}/{namespace}")

    assert "not today" in refused.body
    assert "failed calling webhook" in hung.body
    assert fields(refused)["text"] == fields(hung)["text"] == text
    assert send(visitor, address, review, "save").code == 303


@pytest.mark.slow
def test_yaml_is_typed_in_ace_and_outlasts_back_a_reload_and_the_session(open_page, server, api, namespace):
    token = editor_token(api, namespace)
    page, dialogs = open_page(token), []
    page.on("dialog", lambda dialog: (dialogs.append(dialog.type), dialog.accept()))
    address, area = f"/ui/kinds/serviceaccounts/new?namespace={namespace}", page.locator("#text")
    page.goto(address)
    area.fill("apiVersion: v1\nkind: ServiceAccount\n")
    page.get_by_role("switch").uncheck()
    expect(page.locator(".ace_tag").first).to_have_text("apiVersion")
    page.keyboard.press("Shift+Tab")
    page.keyboard.press("Enter")
    page.keyboard.press("Control+End")
    page.keyboard.type("metadata:\n")
    page.keyboard.press("Tab")
    page.keyboard.type("name: robot\nlables: {}")
    page.keyboard.press("Control+f")
    expect(page.get_by_placeholder("Search for")).to_be_focused()
    page.keyboard.press("Escape")
    expect(page.locator(".ace_text-input")).to_be_focused()  # Ace closes its search box from a timer.
    page.keyboard.press("Escape")
    page.keyboard.press("Tab")
    expect(page.get_by_role("switch")).to_be_focused()
    press(page, "Review changes")
    expect(page.locator(".ace_gutter-cell.ace_error")).to_have_text("5")
    page.get_by_role("link", name="Line 5").click()
    page.keyboard.press("Shift+Home")
    page.keyboard.type("labels: {a: b}")
    press(page, "Review changes")
    assert dialogs == []

    for leave in (page.go_back, page.reload):
        leave()
        press(page, "Restore the draft")
        expect(area).to_have_value(re.compile("a: b"))
        wait_for_ace(page)
        page.locator(".ace_editor").click()
    assert "beforeunload" in dialogs

    expire_sessions(server, namespace)
    press(page, "Review changes")
    with page.context.expect_page() as opened:
        page.get_by_role("link", name="Sign in, in a new tab").click()
    sign_in(opened.value, token)
    expect(opened.value.get_by_text("Your draft is waiting")).to_be_visible()
    press(page, "Continue with the draft")
    expect(area).to_have_value(re.compile("a: b"))
    wait_for_ace(page)
    press(page, "Review changes")
    page.get_by_role("button", name="Confirm").dblclick()
    expect(page.get_by_text("ServiceAccount robot was created.")).to_be_visible()
    assert api.must("GET", f"/api/v1/namespaces/{namespace}/serviceaccounts/robot")["metadata"]["labels"] == {"a": "b"}
    eventually(lambda: not stored_drafts(page))


@pytest.mark.slow
def test_storage_holds_neither_a_secret_nor_the_last_persons_draft(open_page, server, api, namespace):
    page, address = open_page(editor_token(api, namespace)), f"/ui/apply?namespace={namespace}"
    page.goto(address)
    page.locator("#text").fill("kind: Secret\ndata: {password: swordfish}")
    assert "swordfish" not in page.evaluate("JSON.stringify(sessionStorage)")
    page.reload()
    expect(page.get_by_text("was not kept")).to_be_visible()

    page.locator("#text").fill("kind: ConfigMap # private")
    page.reload()
    press(page, "Restore the draft")
    expect(page.locator("#text")).to_have_value("kind: ConfigMap # private")
    expire_sessions(server, namespace)
    page.goto(address)
    sign_in(page, api.token)
    expect(page.get_by_role("heading", name="Apply YAML")).to_be_visible()
    expect(page.get_by_text("You left a draft")).to_be_hidden()
    assert not stored_drafts(page)
