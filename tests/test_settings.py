"""The setting CONTROLPLANE: each wrong key or value is one line that names it."""

import math
import subprocess
from dataclasses import fields
from pathlib import Path

import pytest
from django.core.exceptions import ImproperlyConfigured

from controlplane.config import validation
from controlplane.config.options import Config
from tests.support.server import MANAGE, environment

WRONG = {
    "TITLE": ["", 1],
    "LOGO": ["", 1, "missing.svg", __file__],
    "PROFILE": ["tiny", ["minimal"]],
    "DATABASE": ["", {"NAME": "db"}],
    "DATA_DIR": ["", 1, b"data", "a\0b"],
    "KEYS_DIR": [True],
    "AUDIT_LOG": [["a"]],
    "REDIS_URL": [6379, "localhost:6379", "redis://localhost/0?colour=red"],
    "FEATURE_GATES": [{"DryRun": False}, "Unknown=true", "DryRun"],
    "CONTROLLERS": ["*", ["*", "-invented"]],
    "SERVICE_CLUSTER_IP_RANGE": [1, "10.0.0.0/30", "fd00::/108", "10.0.0.0/24,10.1.0.0/24", "ten"],
    "SERVICE_NODE_PORT_RANGE": [30000, "2-1", "0-5", "65535+1", "a-b"],
    "EXTENSIONS": ["shop.kinds", [1], [""]],
    "ADMISSION_PLUGINS": ["a.B"],
    "DISABLED_ADMISSION_PLUGINS": ["LimitRanger"],
    "ADMISSION_CONFIGURATION": ["file.yaml"],
    "AUTHENTICATION_CONFIGURATION": ["file.yaml", {}],
    "AUTHENTICATORS": ["a.B"],
    "REQUESTHEADER_ALLOWED_ADDRESSES": ["10.0.0.1", ["proxy"], ["0.0.0.0/0"], ["10.0.0.1/8"]],
    "REQUESTHEADER_GROUP_HEADERS": [["X Group"]],
    "WEBHOOK_SERVICES": ["a/b=localhost:1", {"a": "localhost:1"}, {"a/b": 1}],
    "EXTERNAL_URL": [1, "example.com", "http://a", "https://a:99999", "https://ann@a", "https://a/?b", "https://a\n"],
    "TRUSTED_PROXIES": ["10.0.0.1", ["proxy.example.com"], ["10.0.0.1/8"], [1]],
    "SERVICE_ACCOUNT_ISSUERS": ["https://a", ["https://"], ["https://a?b"], ["a", "a"]],
    "SERVICE_ACCOUNT_SIGNING_KEY_FILE": [["a.key"]],
    "SERVICE_ACCOUNT_KEY_FILES": ["a.pub", [1]],
    "SIMULATED_NODES": [-1, 101, "2", True, 1.5],
    "SIMULATE_WORKLOADS": ["true", 1],
    "ENABLED_ADMISSION_PLUGINS": ["Priority"],
    "WATCH_RETENTION_SECONDS": [0, "300"],
    "HISTORY_SECONDS": [-1, math.inf],
    "HISTORY_BYTES": [-1, "1Gi", 0.5],
    "EVENT_TTL_SECONDS": [math.nan],
    "SHUTDOWN_GRACE_SECONDS": [True],
    "title": ["in lower case"],
    "STANDALONE": [True],
    7: [None],
}


@pytest.mark.parametrize(("key", "value"), [(key, value) for key, values in WRONG.items() for value in values])
def test_a_wrong_key_or_value_is_named_in_one_line(key, value):
    with pytest.raises(ImproperlyConfigured) as refused:
        Config.of({key: value})

    [line] = str(refused.value).splitlines()
    assert repr(key) in line


def test_every_option_has_a_rule():
    assert set(validation.RULES) == {each.name.upper() for each in fields(Config)} - {"STANDALONE"}


@pytest.mark.parametrize("url", ["redis://:hunter2@", b"redis://:hunter2@localhost"])
def test_a_password_is_not_shown(url):
    [fault] = validation.faults({"REDIS_URL": url})

    assert "hunter2" not in fault


def test_right_values_are_kept_and_none_is_the_default():
    services = {"shop/hook:443": "localhost:9443"}
    given = {"DATA_DIR": "~/data", "HISTORY_BYTES": 0, "EXTENSIONS": ("a",), "WEBHOOK_SERVICES": services}

    config = Config.of(given | {"TITLE": None, "REDIS_URL": ""})

    assert config.data_dir == config.keys_dir == Path.home() / "data"
    assert (config.title, config.history_bytes, config.webhook_services) == ("controlplane", 0, services)


def test_a_list_of_plugins_made_from_the_default_one_suits_the_minimal_profile():
    plugins = [*Config.of({}).admission_plugins, "shop.Plugin"]

    chosen = Config.of({"PROFILE": "minimal", "ADMISSION_PLUGINS": plugins}).admission_plugins

    assert chosen == [*Config.of({"PROFILE": "minimal"}).admission_plugins, "shop.Plugin"]
    assert not any("LimitRanger" in each for each in chosen)


def test_the_log_has_each_warning_of_the_connection_pool_once(tmp_path):
    program = (
        "import logging; log = logging.getLogger('psycopg.pool')\n"
        "for number in range(3): log.warning('no connection %d', number); log.warning('discarded')"
    )
    env = environment({"CONTROLPLANE_DATA_DIR": str(tmp_path)})

    done = subprocess.run([*MANAGE, "shell", "-c", program], env=env, capture_output=True, text=True, timeout=60)

    assert [line.partition("psycopg.pool: ")[2] for line in done.stderr.splitlines()] == [
        "no connection 0",
        "discarded",
    ]
