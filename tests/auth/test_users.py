import json

import pytest

from tests.auth.callers import (
    WHO_AM_I,
    add_config_map,
    bearer,
    codes_on_new_connections,
    in_python,
    let_watch,
    must,
    run,
    unique,
)
from tests.support.api import Api
from tests.support.waiting import eventually

pytestmark = pytest.mark.slow  # Each of these runs several commands or servers.


def test_user_acts_through_a_printed_kubeconfig_with_their_present_groups(server, tmp_path):
    name = unique('Zoë "Z": #1')
    must(server, "user", "add", name, "--group", "dev", "--group", "a, b")
    (tmp_path / "config").write_text(must(server, "token", "create", name, "--kubeconfig"))

    with Api(tmp_path / "config") as own:
        before = own.must("POST", WHO_AM_I, {})["status"]["userInfo"]
        must(server, "user", "set-groups", name, "ops")
        after = own.must("POST", WHO_AM_I, {})["status"]["userInfo"]
        assert own.get("/api/v1/secrets").code == 403

    assert (before["username"], before["groups"]) == (name, ["a, b", "dev", "system:authenticated"])
    assert after == before | {"groups": ["ops", "system:authenticated"]}


def test_disabled_user_is_stopped_everywhere_until_enabled(server, api, namespace):
    name = unique("ann")
    [token] = in_python(
        server, f"people.add_user(plane, 't', {name!r}); print(people.create_token(plane, 't', {name!r})[1])"
    )
    assert codes_on_new_connections(api, token) == {200}

    with api.watch(let_watch(api, namespace, "User", name), bearer(token)) as events:
        must(server, "user", "disable", name)
        assert codes_on_new_connections(api, token) == {401}
        add_config_map(api, namespace, "later")
        assert list(events) == []
    assert [name, "disabled", "no", "<none>"] in map(str.split, must(server, "user", "list").splitlines())

    must(server, "user", "enable", name)
    assert codes_on_new_connections(api, token) == {200}


def test_password_from_standard_input_signs_in_an_enabled_user(server):
    name = unique("ann")
    must(server, "user", "add", name, "--password", stdin="correct horse\n")

    script = f"""
print(people.with_password(plane, {name!r}, "correct horse"))
print(people.with_password(plane, {name!r}, "wrong horse"))
people.set_enabled(plane, "t", {name!r}, False)
print(people.with_password(plane, {name!r}, "correct horse"))
"""
    assert in_python(server, script) == [name, "None", "None"]


def test_bad_changes_are_refused_and_leave_nothing(server):
    taken, new = unique("taken"), unique("new")
    refused = {
        "add_user(plane, 't', 'admin')": "is reserved",
        "add_user(plane, 't', 'system:node:a')": "is reserved",
        "add_user(plane, 't', '\\uff41dmin')": "written plainly",
        "add_user(plane, 't', 'admin ')": "written plainly",
        "add_user(plane, 't', '')": "1 to 150 printable",
        "add_user(plane, 't', 'a' * 151)": "1 to 150 printable",
        "add_user(plane, 't', 'a\\nb')": "1 to 150 printable",
        "add_user(plane, 't', '\\udcff')": "1 to 150 printable",
        f"add_user(plane, 't', {new!r}, ['system:masters'])": "is reserved",
        f"add_user(plane, 't', {new!r}, password='short')": "at least 8",
        f"add_user(plane, 't', {taken!r})": "already exists",
        f"set_groups(plane, 't', {taken!r}, ['system:masters'])": "is reserved",
        f"create_token(plane, 't', {taken!r}, people.timedelta())": "above zero",
        f"create_token(plane, 't', {taken!r}, people.timedelta.max)": "at most",
        "revoke_token(plane, 't', 'cp:abc:secret')": 'no token with the id "abc"',
        f"set_enabled(plane, 't', {new!r}, False)": "there is no user",
    }
    attempts = "".join(f"try: people.{call}\nexcept Exception as error: print(error.message)\n" for call in refused)

    messages = in_python(server, f"people.add_user(plane, 't', {taken!r})\n{attempts}")

    assert [(part, text) for part, text in zip(refused.values(), messages, strict=True) if part not in text] == []


def test_refusal_is_one_line(server, tmp_path):
    reserved = run(server.data_dir, "user", "add", "system:ann")
    misplaced = run(tmp_path / "typo", "user", "list")

    assert (reserved.returncode, reserved.stderr.count("\n"), misplaced.stderr.count("\n")) == (1, 1, 1)
    assert reserved.stderr.startswith('error: the user name "system:ann" is reserved')
    assert misplaced.stderr.startswith(f"error: no server has run on {tmp_path / 'typo'}")
    assert not (tmp_path / "typo").exists()


def test_changes_are_audited_and_tokens_outlive_a_restart(start_server, tmp_path):
    log = tmp_path / "audit.log"
    server = start_server("--audit-log", str(log))
    must(server, "user", "add", "ann", "--group", "dev")
    token = must(server, "token", "create", "ann")
    server.restart()
    assert server.api.get("/version", bearer(token)).code == 200
    must(server, "token", "revoke", token)

    def changes():
        events = [json.loads(line) for line in log.read_text().split("\n")[:-1]]
        own = [event for event in events if event["user"].get("username") == "system:command-line"]
        return [(event["verb"], event["objectRef"]["resource"], event["objectRef"]["name"]) for event in own]

    _, token_id, secret = token.split(":")
    eventually(lambda: len(changes()) == 3)
    assert changes() == [("create", "users", "ann"), ("create", "tokens", token_id), ("delete", "tokens", token_id)]
    assert secret not in log.read_text()


def test_a_superuser_is_nobody_and_each_control_plane_has_its_own_users(server, tmp_path):
    name = unique("root")
    script = f"""
from dataclasses import replace
from pathlib import Path
from django.db import connections
from controlplane.app import ControlPlane

folder = Path({str(tmp_path)!r})
connections.settings["second"] = connections.settings["default"] | {{"NAME": folder / "db.sqlite3"}}
second = ControlPlane(replace(plane.config, database="second", data_dir=folder, keys_dir=folder))
second.start(migrate=True)
people.add_user(second, "t", {name!r}, ["dev"], "correct horse")
people.users(second).update(is_superuser=True)
token = people.create_token(second, "t", {name!r})[1]
print(*second.authenticator.identity_of(token).user.groups)
print(plane.authenticator.identity_of(token))
print(*(people.with_password(each, {name!r}, "correct horse") for each in (second, plane)))
"""
    assert in_python(server, script) == ["dev system:authenticated", "None", f"{name} None"]
