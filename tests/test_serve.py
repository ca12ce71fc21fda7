"""`controlplane serve` as a process: what it writes, what it refuses, and how it ends."""

import base64
import os
import re
import resource
import signal
import socket
import ssl
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import pytest
import yaml

from tests.support.api import Api
from tests.support.server import MANAGE, ROOT, environment, live_processes
from tests.support.waiting import PATIENCE_SECONDS, eventually

CONFIG_MAPS = "/api/v1/namespaces/default/configmaps"


def config_map(name, **data):
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": data}


def have_ended(pids):
    return live_processes().keys().isdisjoint(pids)


@pytest.fixture
def refusal(tmp_path):
    """Run `serve` where it must not start, and return the one line that it prints."""

    def run(*flags, env=None):
        command = [*MANAGE, "serve", "--data-dir", tmp_path / "data", "--port", "0", "--workers", "1", *flags]
        result = subprocess.run(command, env=environment(env), capture_output=True, text=True, timeout=60)
        assert (result.returncode, result.stdout) == (1, "")
        [line] = result.stderr.splitlines()
        assert not (tmp_path / "data" / "kubeconfig").exists()
        return line

    return run


def test_kubeconfig_has_one_cluster_and_one_user_and_is_announced(server):
    config = yaml.safe_load(server.kubeconfig.read_bytes())

    [cluster], [user], [context] = config["clusters"], config["users"], config["contexts"]
    assert cluster["cluster"]["server"] == f"https://127.0.0.1:{server.port}"
    assert base64.b64decode(cluster["cluster"]["certificate-authority-data"]).startswith(b"-----BEGIN CERTIFICATE")
    assert list(user["user"]) == ["token"]
    assert config["current-context"] == context["name"]
    assert f"export KUBECONFIG={server.kubeconfig}\n" in server.output


def test_data_folder_is_private(server):
    modes = {}
    for path in (server.data_dir, *server.data_dir.rglob("*")):
        with suppress(FileNotFoundError):  # A worker renames the draft of its metrics at any moment.
            modes[path] = path.stat().st_mode

    assert [path.name for path, mode in modes.items() if mode & 0o077] == []
    assert stat.S_IMODE(server.kubeconfig.stat().st_mode) == 0o600


@pytest.mark.slow
def test_each_data_folder_has_its_own_secrets(server, start_server):
    other = start_server()

    assert other.api.get(CONFIG_MAPS, {"Authorization": f"Bearer {server.api.token}"}).code == 401
    for name in ("secret.key", "ca.key", "server.key"):
        assert (other.data_dir / name).read_bytes() != (server.data_dir / name).read_bytes()


@pytest.mark.parametrize(
    ("path", "code"),
    [
        *((path, 200) for path in ("/healthz", "/livez", "/readyz", "/version")),
        *((path, 403) for path in ("/api", "/apis", "/openapi/v3", CONFIG_MAPS)),
    ],
)
def test_only_health_and_version_answer_without_a_token(api, path, code):
    assert api.get(path, {"Authorization": None}).code == code


@pytest.mark.parametrize("protocol", ["h2", "http/1.1"])
@pytest.mark.parametrize("version", [ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3], ids=lambda version: version.name)
def test_strict_tls_clients_get_the_protocol_they_ask_for(server, api, protocol, version):
    api.tls.set_alpn_protocols([protocol])
    api.tls.maximum_version = version
    api.tls.verify_flags |= ssl.VERIFY_X509_STRICT

    with api.tls.wrap_socket(socket.create_connection(("127.0.0.1", server.port)), server_hostname="localhost") as tls:
        assert tls.selected_alpn_protocol() == protocol


def test_restart_keeps_data_and_credentials(start_server):
    server = start_server()
    stored = server.api.must("POST", CONFIG_MAPS, config_map("kept", colour="blue"))
    kubeconfig = server.kubeconfig.read_bytes()

    server.restart()

    assert server.kubeconfig.read_bytes() == kubeconfig
    assert server.api.must("GET", f"{CONFIG_MAPS}/kept") == stored


@pytest.mark.slow
def test_restart_on_another_host_is_trusted_by_the_same_authority(start_server):
    with socket.socket() as probe:
        try:
            probe.bind(("127.0.0.2", 0))
        except OSError:
            pytest.skip("this machine's loopback interface lacks 127.0.0.2")
    server = start_server()
    authority = (server.data_dir / "ca.crt").read_bytes()
    server.stop()

    server.start("--host", "127.0.0.2")

    assert server.api.url.startswith("https://127.0.0.2:")
    assert server.api.get(CONFIG_MAPS).code == 200
    assert (server.data_dir / "ca.crt").read_bytes() == authority


@pytest.mark.slow
def test_workers_end_with_a_killed_server_and_it_restarts_on_the_same_port(start_server):
    server = start_server("--workers", "2")
    stored = server.api.must("POST", CONFIG_MAPS, config_map("kept"))
    workers = server.workers()
    assert len(workers) == 2

    server.process.kill()
    server.restart()

    assert have_ended(workers)
    assert server.api.must("GET", f"{CONFIG_MAPS}/kept") == stored


@pytest.mark.slow
def test_workers_that_crash_one_after_another_are_replaced_with_backoff(start_server):
    server = start_server()

    for _ in range(4):
        [worker] = eventually(server.workers)
        os.kill(worker, signal.SIGKILL)
        eventually(lambda worker=worker: have_ended([worker]))

    assert server.api.get(CONFIG_MAPS).code == 200  # It waits for the next worker, and is not refused.
    assert len(server.workers()) == 1
    assert re.findall(r"ended by signal 9. Another starts in (\S+) s", server.output) == ["0", "0.1", "0.2", "0.4"]


@pytest.mark.parametrize(
    "interrupt",
    [
        pytest.param(lambda pid: os.kill(pid, signal.SIGTERM), id="SIGTERM"),
        pytest.param(lambda pid: os.killpg(pid, signal.SIGINT), id="Ctrl-C"),
    ],
)
def test_stopping_ends_open_watches_cleanly_and_quietly(start_server, interrupt):
    server = start_server("--workers", "2")
    workers, greeting = server.workers(), server.output

    with server.api.stream(f"{CONFIG_MAPS}?watch=true&fieldSelector=metadata.name=absent") as watch:
        interrupt(server.process.pid)
        assert watch.read() == b""  # A stream that was cut off would raise.

    assert server.process.wait(PATIENCE_SECONDS) == 0
    assert have_ended(workers)
    assert server.output == greeting


@pytest.mark.slow
def test_watcher_that_never_reads_does_not_hold_up_the_stop(start_server):
    server = start_server("--shutdown-grace-seconds", "600")
    workers = server.workers()

    with server.api.stream(f"{CONFIG_MAPS}?watch=true"):
        for number in range(20):  # More than the sockets' buffers hold.
            server.api.must("POST", CONFIG_MAPS, config_map(f"large-{number}", text="x" * 900_000))
        assert server.stop() == 0

    assert have_ended(workers)


@pytest.mark.slow
def test_watches_are_not_bound_by_the_usual_open_file_limit(start_server):
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with ExitStack() as stack, ThreadPoolExecutor(8) as pool:
        stack.callback(resource.setrlimit, resource.RLIMIT_NOFILE, (soft, hard))
        resource.setrlimit(resource.RLIMIT_NOFILE, (1024, hard))
        server = start_server()
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, 2048), hard))
        api = stack.enter_context(Api(server.kubeconfig))
        path = f"{CONFIG_MAPS}?watch=true&fieldSelector=metadata.name=news"
        watches = list(pool.map(stack.enter_context, [api.watch(path) for _ in range(1100)]))

        api.must("POST", CONFIG_MAPS, config_map("news"))

        assert {next(watch)["type"] for watch in watches} == {"ADDED"}


def test_port_of_another_server_is_refused(server, refusal):
    line = refusal("--port", str(server.port))

    assert f"port {server.port}" in line
    assert "in use" in line


def test_data_folder_of_another_server_is_refused(server, api, refusal):
    line = refusal("--data-dir", server.data_dir)

    assert f"another server is using the data folder {server.data_dir}" in line
    with Api(server.kubeconfig) as again:
        assert again.url == api.url


def test_file_that_cannot_be_written_at_start_gets_one_line(tmp_path, refusal):
    (tmp_path / "data" / "server.crt").mkdir(parents=True)

    assert f"cannot write {tmp_path}/data/server.crt: Is a directory" in refusal()


def test_unwritable_data_folder_is_refused(tmp_path, refusal):
    (tmp_path / "file").touch()  # Unlike a mode, this stops root too.

    assert f"cannot write to the data folder {tmp_path}/file/data" in refusal("--data-dir", tmp_path / "file" / "data")


@pytest.mark.parametrize("name", ["db.sqlite3", "ca.crt"])
def test_damaged_file_is_named_and_left_alone(tmp_path, refusal, name):
    damaged = tmp_path / "data" / name
    damaged.parent.mkdir()
    damaged.write_text("damaged " * 100)

    assert str(damaged) in refusal()
    assert damaged.read_text() == "damaged " * 100


@pytest.mark.parametrize(
    ("flags", "env", "named"),
    [
        pytest.param(["--feature-gates", "Teleport=true"], {}, "Teleport", id="unknown-gate"),
        pytest.param(["--feature-gates", "DryRun=maybe"], {}, "DryRun", id="gate-value"),
        pytest.param(["--disable-admission-plugins", "Doorman"], {}, "Doorman", id="unknown-plugin"),
        pytest.param(["--admission-control-config-file", "absent.yaml"], {}, "absent.yaml", id="absent-file"),
        pytest.param([], {"CONTROLPLANE_EVENT_TTL_SECONDS": "1h"}, "CONTROLPLANE_EVENT_TTL_SECONDS", id="seconds"),
    ],
)
def test_bad_setting_is_named(refusal, flags, env, named):
    assert named in refusal(*flags, env=env)


@pytest.mark.parametrize(
    ("text", "named"),
    [
        pytest.param("NamespaceLifecycle: {a: [", "at line", id="syntax"),
        pytest.param("- NamespaceLifecycle", "maps the name", id="list"),
        pytest.param("NamespaceLifecycle: {}\n---\nDefaultStorageClass: {}", "one YAML document", id="two-documents"),
        pytest.param("NamespaceLifecycle: {}\nNamespaceLifecycle: {}", "more than once", id="repeated"),
        pytest.param("NamespaceLifecycle: 3", "NamespaceLifecycle", id="scalar"),
        pytest.param("Doorman: {}", "Doorman", id="unknown-plugin"),
        pytest.param("PodSecurity: {defaults: {enforce: strict}}", "defaults.enforce", id="unknown-level"),
    ],
)
def test_bad_admission_configuration_is_explained(tmp_path, refusal, text, named):
    file = tmp_path / "admission.yaml"
    file.write_text(text)

    assert named in refusal("--admission-control-config-file", file)


@pytest.mark.parametrize("command", [["check", "--fail-level=WARNING"], ["makemigrations", "--check", "--dry-run"]])
def test_django_finds_nothing_amiss(server, command):
    env = environment({"CONTROLPLANE_DATA_DIR": str(server.data_dir)})

    result = subprocess.run([*MANAGE, *command], env=env, capture_output=True, text=True, timeout=60)

    assert result.returncode == 0, result.stdout + result.stderr


def test_migrate_takes_a_data_folder_but_not_one_that_is_served(server, tmp_path):
    def migrate(*flags):
        env = environment({"CONTROLPLANE_DATA_DIR": str(server.data_dir)})
        return subprocess.run([*MANAGE, "migrate", *flags], env=env, capture_output=True, text=True, timeout=60)

    assert "another server is using the data folder" in migrate().stderr
    assert "--data-dir DIR" in migrate("--help").stdout
    assert (
        "Applying resources.0001_squashed_0003_prefixed_tables... OK"
        in migrate("--data-dir", tmp_path, "resources").stdout
    )
    assert (tmp_path / "db.sqlite3").exists()


@pytest.mark.slow
def test_a_start_imports_no_library_that_only_some_servers_need(tmp_path):
    script = (
        "from controlplane.server import launch; launch.set_up_django(); launch.load(); import sys; print(*sys.modules)"
    )
    env = environment({"DJANGO_SETTINGS_MODULE": "controlplane.settings", "CONTROLPLANE_DATA_DIR": str(tmp_path)})

    loaded = set(subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, env=env, text=True).split())

    assert "controlplane.app" in loaded
    assert loaded & {"cel_expr_python", "cryptography", "httpx", "jwt", "psycopg", "pydantic", "redis", "yaml"} == set()
