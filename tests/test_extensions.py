"""The public API, through real servers that load the example, the guide's code and a scripted extension."""

import os
import re
import subprocess
import sys
from base64 import b64encode
from concurrent.futures import ThreadPoolExecutor
from contextlib import chdir

import pytest

from controlplane import extensions
from examples import buckets
from tests.scripted_extension import definition
from tests.support.api import Api
from tests.support.programs import require
from tests.support.server import MANAGE, ROOT, Server, environment
from tests.support.waiting import eventually

GUIDE = (ROOT / "docs/extending.md").read_text()
TUTORIAL, WITH_DICTS = (GUIDE.split(f"\n## {title}\n")[1].split("\n## ")[0] for title in ("A first kind", "With dicts"))
CORE = "/api/v1/namespaces/default"
BUCKETS = "/apis/example.com/v1/namespaces/default/buckets"
GREETINGS = "/apis/example.com/v1/namespaces/default/greetings"
WIDGETS = "/apis/test.dev/v1/namespaces/default/widgets"
DEFINITIONS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"


def blocks(language, text):
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def made(kind, name, group="test.dev/v1", labels=None, **rest):
    return {"apiVersion": group, "kind": kind, "metadata": {"name": name, "labels": labels or {}}, **rest}


def widget(name, **spec):
    return made("Widget", name, spec=spec)


def failures(api, name):
    return api.must("GET", f"{CORE}/events?fieldSelector=involvedObject.name={name},reason=ExtensionFailed")["items"]


def runs(server, name):
    journal = server.data_dir / f"{name}.runs"
    return len(journal.read_text()) if journal.exists() else 0


@pytest.fixture(scope="module")
def extended(tmp_path_factory):
    """The modules in the docs lie in the current folder, and the scripted one is found by its entry point."""
    folder = tmp_path_factory.mktemp("extended")
    modules = {
        "sites": "\n\n".join(blocks("python", TUTORIAL)),
        "greetings": blocks("python", WITH_DICTS)[0],
        "pages": blocks("python", (ROOT / "README.md").read_text())[0],
    }
    for name, code in modules.items():
        (folder / f"{name}.py").write_text(code)
    package = folder / "site/scripted-1.dist-info"
    package.mkdir(parents=True)
    (package / "METADATA").write_text("Name: scripted\nVersion: 1\n")
    (package / "entry_points.txt").write_text("[controlplane.extensions]\nscripted = tests.scripted_extension\n")
    env = {"BUCKETS_ROOT": str(folder / "buckets"), "PYTHONPATH": str(package.parent)}
    with chdir(folder):
        server = Server(folder, *(f"--extension={name}" for name in (*modules, "examples.buckets")), env=env)
    with server:
        server.first_answers = [server.api.get(path).code for path in (BUCKETS, GREETINGS, WIDGETS)]
        server.buckets = folder.resolve() / "buckets/default"
        yield server


@pytest.fixture
def api(extended):
    return extended.api


def test_the_api_and_an_extension_import_without_django_settings():
    code = "import examples.buckets, django.conf; print(django.conf.settings.configured)"

    assert subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, env=environment(), text=True) == "False\n"


def test_the_guide_lists_every_public_name():
    section = GUIDE.partition("## What is public")[2].partition("\n## ")[0]
    listed = re.findall(r"`(\w+)`", "".join(re.findall(r"^\|(.*?)\|", section, re.MULTILINE)))

    assert sorted(listed) == sorted(extensions.__all__)


def test_kinds_are_served_when_the_server_says_that_it_is_ready(extended):
    assert extended.first_answers == [200, 200, 200]


@pytest.mark.parametrize("section", [TUTORIAL, WITH_DICTS], ids=["classes", "dicts"])
def test_the_guides_commands_print_what_it_shows(extended, tmp_path, section):
    require("kubectl")
    env = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "KUBECONFIG": str(extended.kubeconfig)}

    for step in "".join(blocks("console", section)).split("$ ")[1:]:
        command, _, shown = step.partition("\n")
        result = subprocess.run(command, shell=True, cwd=tmp_path, env=env, capture_output=True, text=True, timeout=60)
        assert (result.stdout + result.stderr).strip() == shown.strip()


def test_the_readmes_kind_has_a_controller(api):
    page = made("Page", "home", "example.com/v1", spec={"text": "Hello"})
    api.must("POST", "/apis/example.com/v1/namespaces/default/pages", page)

    eventually(lambda: api.get(f"{CORE}/configmaps/home").body.get("data") == {"text": "Hello"})


def test_an_owned_object_is_written_under_the_controllers_name_and_put_back(api):
    greeting = api.must("POST", GREETINGS, made("Greeting", "bo", "example.com/v1", spec={"to": "Bo"}))
    card = f"{CORE}/configmaps/bo"
    eventually(lambda: api.get(card).code == 200)

    assert greeting["metadata"]["annotations"]["example.com/from"]
    assert [entry["manager"] for entry in api.must("GET", card)["metadata"]["managedFields"]] == ["cards"]
    api.must("DELETE", card)
    eventually(lambda: api.get(card).code == 200)
    api.must("DELETE", f"{GREETINGS}/bo")
    eventually(lambda: api.get(card).code == 404)


def test_a_bucket_is_a_folder_that_goes_with_it_once_it_is_empty(extended, api):
    folder = extended.buckets / "photos"
    api.post(BUCKETS, (ROOT / "examples/buckets/photos.yaml").read_text(), {"Content-Type": "application/yaml"})
    eventually(lambda: api.must("GET", f"{BUCKETS}/photos").get("status") == {"path": str(folder)})
    (folder / "cat.png").touch()

    refused = api.delete(f"{BUCKETS}/photos")
    assert (refused.code, refused.body["message"]) == (403, "the bucket photos is not empty")

    (folder / "cat.png").unlink()
    api.must("DELETE", f"{BUCKETS}/photos")
    eventually(lambda: api.get(f"{BUCKETS}/photos").code == 404)
    assert not folder.exists()


@pytest.mark.parametrize(("namespace", "name"), [("..", "a"), ("a", ".."), ("a", "/b"), ("a", ""), ("link", "a")])
def test_a_bucket_cannot_leave_the_root(monkeypatch, tmp_path, namespace, name):
    monkeypatch.setattr(buckets, "ROOT", tmp_path.resolve())
    (tmp_path / "link").symlink_to(tmp_path.parent)

    with pytest.raises(ValueError, match="not a plain folder"):
        buckets.folder_of({"metadata": {"namespace": namespace, "name": name}})


def test_a_strategy_defaults_within_the_schema_and_may_use_the_orm(api):
    reply = api.post(WIDGETS, widget("plain", do="query"))

    assert reply.body["spec"] == {"do": "query", "size": 2}
    assert "found 0" in reply.headers["Warning"]
    assert api.patch(f"{WIDGETS}/plain", {"spec": {"size": 3}}).code == 422


def test_a_strategys_errors_join_those_of_the_schema(api):
    causes = api.post(WIDGETS, widget("odd", size=11)).body["details"]["causes"]

    assert [cause["field"] for cause in causes] == ["spec.size", "spec.size"]
    assert "must be even" in causes[1]["message"]


@pytest.mark.parametrize("spec", ["text", {"size": "big"}], ids=["in-default", "in-validate"])
def test_a_hook_that_trips_over_what_the_schema_forbids_leaves_the_schemas_answer(api, spec):
    assert api.post(WIDGETS, made("Widget", "misshapen", spec=spec)).code == 422
    assert failures(api, "misshapen") == []


def test_a_strategy_that_raises_fails_the_request_and_leaves_an_event_unless_it_is_a_dry_run(api):
    body = widget("unborn", do="break-strategy")

    assert api.post(f"{WIDGETS}?dryRun=All", body).code == 500
    assert failures(api, "unborn") == []
    assert api.post(WIDGETS, body).code == 500
    [event] = failures(api, "unborn")
    assert event["message"] == "the strategy of widgets.test.dev failed: RuntimeError: no strategy"
    assert api.get(f"{WIDGETS}/unborn").code == 404


def test_a_plugin_that_raises_fails_the_request_and_leaves_an_event_on_the_object(api):
    uid = api.must("POST", f"{CORE}/configmaps", made("ConfigMap", "touchy", "v1"))["metadata"]["uid"]

    reply = api.patch(f"{CORE}/configmaps/touchy", {"metadata": {"labels": {"do": "raise"}}})

    assert (reply.code, "Moody" in reply.body["message"]) == (500, True)
    [event] = failures(api, "touchy")
    assert (event["type"], event["involvedObject"]["uid"]) == ("Warning", uid)


def test_a_plugin_that_blocks_holds_up_no_other_request(extended, api):
    with ThreadPoolExecutor() as pool, Api(extended.kubeconfig) as other:
        held = pool.submit(other.post, f"{CORE}/configmaps", made("ConfigMap", "held", "v1", {"do": "block"}))
        try:
            eventually((extended.data_dir / "held.waiting").exists)
            assert api.post(f"{CORE}/configmaps", made("ConfigMap", "free", "v1")).code == 201
        finally:
            (extended.data_dir / "held.released").touch()
        assert held.result().code == 201


def test_no_failure_quotes_a_secret(extended, api):
    value = b64encode(b"correct horse").decode()
    reply = api.post(f"{CORE}/secrets", made("Secret", "given", "v1", {"do": "raise"}, data={"key": value}))
    api.must("POST", f"{CORE}/secrets", made("Secret", "read", "v1", data={"key": value}))
    api.must("POST", WIDGETS, widget("read", do="leak"))

    events = failures(api, "given") + eventually(lambda: failures(api, "read"))

    assert ["RuntimeError" in event["message"] for event in events] == [True, True]
    assert value not in f"{reply.body} {events} {extended.transcript}"


def test_a_failing_key_backs_off_and_is_not_woken_by_its_own_events(extended, api):
    api.must("POST", WIDGETS, widget("doomed", do="fail"))

    [event] = eventually(lambda: [each for each in failures(api, "doomed") if each["count"] >= 7])

    assert event["message"] == "the controller widgets failed: RuntimeError: no controller"
    # Six waits add up to more than three seconds, which no load can shorten.
    assert event["lastTimestamp"] > event["firstTimestamp"]


def test_a_reconciler_that_returns_no_delay_is_told_so(api):
    api.must("POST", WIDGETS, widget("confused", do="return-object"))

    assert "number of seconds, not this dict" in eventually(lambda: failures(api, "confused"))[0]["message"]


def test_a_key_runs_again_after_its_delay_and_for_what_it_watches(extended, api):
    api.must("POST", WIDGETS, widget("eager", do="requeue"))
    eventually(lambda: runs(extended, "eager") >= 5)
    before = runs(extended, "eager")

    api.must("POST", f"{CORE}/configmaps", made("ConfigMap", "unmappable", "v1", data={"widget": "no-key"}))
    api.must("POST", f"{CORE}/configmaps", made("ConfigMap", "pointer", "v1", data={"widget": "eager"}))

    eventually(lambda: runs(extended, "eager") > before)
    assert "must be an ObjectKey" in eventually(lambda: failures(api, "unmappable"))[0]["message"]


def test_an_object_that_vanishes_during_its_run_is_no_failure(extended, api):
    api.must("POST", WIDGETS, widget("fleeting", do="vanish"))
    eventually((extended.data_dir / "fleeting.waiting").exists)
    api.must("DELETE", f"{WIDGETS}/fleeting")
    (extended.data_dir / "fleeting.released").touch()
    api.must("POST", WIDGETS, widget("later", do="requeue"))
    eventually(lambda: runs(extended, "later") >= 5)

    assert failures(api, "fleeting") == []
    assert "fleeting" not in extended.output


def test_a_controller_serves_a_kind_defined_later_and_its_finalizer_waits_for_the_clean_up(extended, api):
    gadgets = WIDGETS.replace("widgets", "gadgets")
    api.must("POST", DEFINITIONS, definition("Gadget"))
    eventually(lambda: api.post(gadgets, made("Gadget", "a")).code == 201)
    eventually(lambda: api.must("GET", f"{gadgets}/a")["metadata"].get("finalizers") == ["test.dev/slow"])

    api.must("DELETE", f"{gadgets}/a")

    eventually(lambda: api.get(f"{gadgets}/a").code == 404)
    assert (extended.data_dir / "gadget.clean-ups").read_text() == "..."


@pytest.mark.slow
def test_a_restart_keeps_the_strategy_and_sweeps_every_object(start_server):
    server = start_server("--extension", "tests.scripted_extension", "--feature-gates", "ServerSideApply=false")
    server.api.must("POST", WIDGETS, widget("old"))
    server.stop()
    before = runs(server, "old")

    server.start()

    eventually(lambda: runs(server, "old") > before)
    assert server.api.post(WIDGETS, widget("odd", size=1)).code == 422


FAULTS = {
    "raises": ("1 / 0", "ZeroDivisionError: division by zero (", "faulty.py, line 3)"),
    "empty": ("", "none of the lists"),
    "invalid-definition": ("KINDS = [Kind(definition('A') | {'metadata': {'name': 'b'}})]", "metadata.name"),
    "taken-name": (
        "CONTROLLERS = [Controller(name='namespace', resource=GADGETS, reconcile=print)]",
        "two controllers",
    ),
    "plugin-without-hook": ("class P(ValidatingPlugin): pass\nPLUGINS = [P]", "P needs a method validate"),
    "plugin-not-built": ("class P(Moody):\n def __init__(self): pass\nPLUGINS = [P]", "TypeError"),
}


@pytest.mark.slow
@pytest.mark.parametrize("fault", FAULTS)
def test_an_extension_that_cannot_load_stops_start_up_with_one_line(tmp_path, fault):
    code, *complaints = FAULTS[fault]
    imports = "from controlplane.extensions import *\nfrom tests.scripted_extension import GADGETS, Moody, definition"
    (tmp_path / "faulty.py").write_text(f"{imports}\n{code}")

    result = subprocess.run(
        [*MANAGE, "serve", "--port", "0", "--workers", "1", "--extension", "faulty"],
        cwd=tmp_path,
        env=environment(),
        capture_output=True,
        text=True,
        timeout=60,
    )

    assert result.returncode != 0
    [line] = result.stderr.splitlines()
    assert all(part in line for part in ("cannot load the extension faulty: ", *complaints)), line
