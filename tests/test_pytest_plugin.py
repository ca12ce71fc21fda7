"""The plugin as a user meets it: in a run of pytest of its own, in a project of their own."""

import re
import shutil
import subprocess
import sys
import tomllib
from textwrap import dedent

import pytest

from tests.support.server import ROOT, environment, live_processes
from tests.support.waiting import eventually

EXAMPLE = ROOT / "examples" / "kopf_operator"
[PLUGIN] = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["entry-points"]["pytest11"].values()
PYTEST = (sys.executable, "-m", "pytest", "-q", "-p", PLUGIN, "--strict-markers", "--basetemp=.tmp")
ISOLATED = {"PYTHONPATH": str(ROOT), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}


@pytest.fixture
def run(tmp_path):
    """`run(*flags, module=source)` writes the modules, runs pytest on them and returns what it printed."""

    def run(*flags, env=None, code=0, **modules):
        for name, source in modules.items():
            (tmp_path / f"{name}.py").write_text(dedent(source))
        env = environment(ISOLATED | (env or {}))
        done = subprocess.run([*PYTEST, *flags], cwd=tmp_path, env=env, capture_output=True, text=True, timeout=240)
        assert done.returncode == code, done.stdout + done.stderr
        return done.stdout

    return run


def processes_naming(folder):
    table = subprocess.check_output(["ps", "-A", "-ww", "-o", "pid=,args="], text=True)
    return {int(line.split()[0]) for line in table.splitlines() if str(folder) in line} & live_processes().keys()


def test_the_docs_and_the_kopf_example_pass(run, tmp_path):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "testing.md").read_text(), re.DOTALL)
    shutil.copytree(EXAMPLE, tmp_path / "crds", ignore=shutil.ignore_patterns("__pycache__"))

    output = run(**{f"test_docs_{number}": block for number, block in enumerate(blocks)})

    assert "4 passed" in output
    assert eventually(lambda: not processes_naming(tmp_path))


@pytest.mark.slow
def test_each_xdist_worker_has_one_server_and_each_test_its_own_namespace(run, tmp_path):
    tests = """
        import os, pathlib, pytest

        @pytest.mark.parametrize("number", range(4))
        def test_it(controlplane, number):
            made = controlplane.client.create({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "a"}})
            assert made["metadata"]["namespace"] == controlplane.namespace
            assert f"namespace: {controlplane.namespace}" in controlplane.kubeconfig.read_text()
            uid = controlplane.client.get("v1", "Namespace", "default")["metadata"]["uid"]
            pathlib.Path(f"seen-{number}").write_text(f"{os.getpid()} {uid}")
    """

    assert "4 passed" in run("-p", "xdist.plugin", "-n", "2", test_it=tests)

    pairs = {tuple(path.read_text().split()) for path in tmp_path.glob("seen-*")}
    assert len(pairs) == len({worker for worker, _ in pairs}) == len({server for _, server in pairs}) == 2


@pytest.mark.slow
def test_a_project_keeps_its_django_settings_and_the_server_gets_none_of_them(run, tmp_path):
    foreign = {
        "DJANGO_SETTINGS_MODULE": "shop_settings",
        "CONTROLPLANE_AUDIT_LOG": str(tmp_path / "audit.log"),
        "DATABASE_URL": f"sqlite:///{tmp_path}/shop.db",
        "REDIS_URL": f"unix://{tmp_path}/redis.sock",
        "CELERY_BROKER_URL": "shop://",
    }
    (tmp_path / "pytest.ini").write_text(
        "[pytest]\ncontrolplane_extensions = probe\ncontrolplane_feature_gates = ServerSideApply=false\n"
    )
    probe = f"import os\nassert not any(os.environ.get(name) == value for name, value in {foreign!r}.items())\n{FUSSY}"
    tests = """
        import django, pytest
        from django.conf import settings
        from controlplane.testing import ApiError

        django.setup()

        def test_it(controlplane):
            controlplane.settle()
            assert settings.SECRET_KEY == "shop" and settings.INSTALLED_APPS == []
            with pytest.raises(ApiError, match="415"):
                controlplane.client.apply({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "a"}})
    """

    assert "1 passed" in run(env=foreign, shop_settings="SECRET_KEY = 'shop'", probe=probe, test_it=tests)
    assert not (tmp_path / "audit.log").exists()


def test_a_run_that_does_not_use_the_fixture_imports_only_the_plugin(run, tmp_path):
    tests = """
        import sys

        def test_it():
            ours = ("controlplane", "resources", "admission", "django", "yaml", "orjson")
            loaded = {name for name in sys.modules if name.partition(".")[0] in ours}
            assert loaded == {"controlplane", "controlplane.testing", "controlplane.testing.plugin"}
    """

    assert "1 passed" in run(test_it=tests)
    assert list(tmp_path.rglob("serve.log")) == []


@pytest.mark.slow
def test_the_server_ends_when_pytest_is_killed(tmp_path):
    (tmp_path / "test_it.py").write_text("def test_it(controlplane):\n    open('ready', 'w').close()\n    input()\n")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL}
    with subprocess.Popen([*PYTEST, "-s"], cwd=tmp_path, env=environment(ISOLATED), **pipes) as process:
        eventually((tmp_path / "ready").exists, 120)
        assert len(processes_naming(tmp_path)) >= 2

        process.kill()

    assert eventually(lambda: not processes_naming(tmp_path))


def test_bad_options_and_a_server_that_cannot_start_say_why(run):
    tests = """
        import pytest

        @pytest.mark.controlplane(feature_gates={"Teleport": True})
        def test_gate(controlplane): ...

        @pytest.mark.controlplane(nodes=1)
        def test_keyword(controlplane): ...

        @pytest.mark.controlplane(extensions="shop")
        def test_text(controlplane): ...
    """

    output = run(code=1, test_it=tests)

    assert re.search(r"controlplane serve exited with code 1:\n.*Teleport", output)
    assert "takes only the keywords simulate_nodes, extensions, feature_gates" in output
    assert "extensions must be a list of module names, not 'shop'" in output


# Does to a config map what its data says.
FUSSY = """
import os, time
from controlplane.workqueue.pacing import Rest
from controlplane.extensions import Controller, GroupVersionResource

CONFIG_MAPS = GroupVersionResource("", "v1", "configmaps")
rested = set()

def reconcile(client, key):
    obj = client.get(CONFIG_MAPS, key)
    data = obj.get("data", {})
    if "touch" in data:
        open(data["touch"], "w").close()
    if os.path.exists(data.get("fail-while", "")):
        raise RuntimeError("out of cheese")
    while os.path.exists(data.get("hang-while", "")):
        time.sleep(0.02)
    if "rest" in data and key not in rested:
        rested.add(key)
        return Rest(0.3)
    if left := int(data.get("countdown", 0)):
        data["countdown"] = str(left - 1)
        client.update(CONFIG_MAPS, obj)
    return 3600

CONTROLLERS = [Controller(name="fussy", resource=CONFIG_MAPS, reconcile=reconcile)]
"""


def test_settle_waits_for_all_that_is_due_and_names_what_fails_or_hangs(run):
    tests = """
        import pytest, time
        from controlplane.testing import NotSettled

        pytestmark = pytest.mark.controlplane(extensions=["fussy"])

        def create(controlplane, data):
            obj = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}, "data": data}
            controlplane.client.create(obj)

        @pytest.mark.parametrize("data", [{"countdown": "30"}, {"countdown": "1", "rest": ""}])
        def test_chains_of_writes_and_rests_but_not_timers(controlplane, data):
            create(controlplane, data)
            controlplane.settle()
            assert controlplane.client.get("v1", "ConfigMap", "a")["data"]["countdown"] == "0"

        @pytest.mark.parametrize(("trouble", "timeout", "says"), [
            ("fail-while", 60, "keep failing:\\\\n  fussy {}/a: RuntimeError: out of cheese"),
            ("hang-while", 0.2, "(?s)not settled after 0.2 s.*fussy {}/a: queued or running"),
        ])
        def test_trouble_and_its_cure(controlplane, tmp_path, trouble, timeout, says):
            (tmp_path / "trouble").touch()
            create(controlplane, {trouble: str(tmp_path / "trouble"), "touch": str(tmp_path / "seen")})
            while not (tmp_path / "seen").exists():
                time.sleep(0.02)
            with pytest.raises(NotSettled, match=says.format(controlplane.namespace)):
                controlplane.settle(timeout)
            (tmp_path / "trouble").unlink()
            controlplane.settle()
    """

    assert "4 passed" in run(fussy=FUSSY, test_it=tests)


def test_install_takes_saved_definitions_and_names_the_file_at_fault(run, tmp_path):
    shutil.copy(EXAMPLE / "widgets.yaml", tmp_path)
    tests = """
        import json, pathlib, pytest
        from controlplane.testing import ApiError

        WIDGETS = pathlib.Path("widgets.yaml").read_text()

        def test_saved(controlplane, tmp_path):
            controlplane.install("widgets.yaml")
            saved = controlplane.client.list("apiextensions.k8s.io/v1", "CustomResourceDefinition")
            saved[0]["spec"]["versions"].append(saved[0]["spec"]["versions"][0] | {"name": "v2", "storage": False})
            (tmp_path / "saved.json").write_text(json.dumps({"kind": "List", "items": saved}))
            (tmp_path / "kustomization.yaml").write_text("resources: [saved.json]")
            controlplane.install(tmp_path)
            assert controlplane.client.list("example.com/v2", "Widget") == []

        @pytest.mark.parametrize(("text", "says"), [
            ("kind: Pod", "holds no CustomResourceDefinition"),
            ("a: [", "line"),
            (WIDGETS * 2, "more than once"),
            (WIDGETS.replace("Namespaced", "Galactic"), "spec.scope"),
            (WIDGETS.replace("widgets", "gadgets"), "gadgets.example.com is not served"),
        ])
        def test_refused(controlplane, tmp_path, text, says):
            controlplane.install("widgets.yaml")
            (tmp_path / "bad.yaml").write_text(text)
            with pytest.raises((ValueError, ApiError), match=says) as refused:
                controlplane.install(tmp_path / "bad.yaml")
            assert refused.match("bad.yaml")
    """

    assert "6 passed" in run(test_it=tests)


def test_any_worker_can_say_that_the_controllers_have_settled(start_server):
    server = start_server("--workers", "2")
    for _ in range(6):
        server.api.close()  # A new connection may reach the other worker.
        path = f"/api/v1/namespaces/{server.api.create_namespace()}"
        server.api.must("DELETE", path)

        assert server.api.must("POST", "/settle") == {"state": "Settled", "keys": []}
        assert server.api.get(path).code == 404
    assert {server.api.post(f"/settle?wait={wait}", None).code for wait in ("soon", "-1s", "1h")} == {400}


@pytest.mark.slow
def test_it_works_in_a_django_project_with_packages_named_as_ours(run, tmp_path):
    for name in ("resources", "admission"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "__init__.py").write_text("OWNER = 'the project'")
    tests = """
        import django, pytest
        from controlplane.testing import ApiError

        import admission, resources

        django.setup()

        @pytest.mark.controlplane(profile="minimal")
        def test_it(controlplane):
            controlplane.install("widgets.yaml")
            assert controlplane.client.list("example.com/v1", "Widget") == []
            with pytest.raises(ApiError):
                controlplane.client.list("v1", "Pod")
            assert resources.OWNER == admission.OWNER == __import__("resources").OWNER == "the project"
    """
    shutil.copy(EXAMPLE / "widgets.yaml", tmp_path)
    settings = "INSTALLED_APPS = ['resources', 'admission']"

    assert "1 passed" in run(env={"DJANGO_SETTINGS_MODULE": "settings"}, settings=settings, test_it=tests)
