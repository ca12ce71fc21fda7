import base64
from itertools import repeat
from threading import Event

import pytest

from controlplane.server.tls import TlsFiles
from resources.machinery import webhooks
from resources.machinery.webhooks import WebhookError
from tests.support.waiting import PATIENCE_SECONDS, eventually
from tests.support.webhook_server import Raw, WebhookServer


@pytest.fixture
def hook(tmp_path):
    with WebhookServer(tmp_path, lambda review: review, ["127.0.0.1", "hook.tools.svc"]) as server:
        yield server


@pytest.fixture
def other(tmp_path_factory):
    with WebhookServer(tmp_path_factory.mktemp("other"), lambda review: review) as server:
        yield server


def call(client_config, timeout=PATIENCE_SECONDS, services=None):
    return webhooks.call(services or {}, client_config, {"a": 1}, timeout)


def test_calls_share_a_connection_and_use_no_proxy(hook, other, monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", f"https://{other.address}")

    assert [call(hook.client_config) for _ in range(3)] == [{"a": 1}] * 3
    assert len({each.client_port for each in hook.received}) == 1


def test_a_redirect_is_not_followed(hook):
    hook.answer = lambda review: Raw(code=307, headers={"Location": "/elsewhere"})

    with pytest.raises(WebhookError, match="307"):
        call(hook.client_config)
    assert len(hook.received) == 1


@pytest.mark.parametrize(("path", "called"), [("//check", "/check"), ("/a/./b/../c%2Fd/", "/a/c%2Fd"), ("", "/")])
def test_the_path_is_cleaned(hook, path, called):
    call(hook.client_config | {"url": f"https://{hook.address}{path}"}, timeout=10)

    assert hook.received[0].path == f"{called}?timeout=10s"


@pytest.mark.parametrize(("code", "delay", "calls"), [(429, "0", 11), (503, "0", 11), (429, "soon", 1), (409, "0", 1)])
def test_a_busy_webhook_is_called_again_up_to_ten_times(hook, code, delay, calls):
    hook.answer = lambda review: Raw(code=code, headers={"Retry-After": delay})

    with pytest.raises(WebhookError, match=str(code)):
        call(hook.client_config)
    assert len(hook.received) == calls


def test_a_retry_counts_if_it_comes_within_the_timeout(hook):
    hook.answer = lambda review: review if hook.received[1:] else Raw(code=429, headers={"Retry-After": "0"})
    assert call(hook.client_config) == {"a": 1}

    hook.answer = lambda review: Raw(code=429, headers={"Retry-After": "3600"})
    with pytest.raises(WebhookError, match="did not answer"):
        call(hook.client_config, timeout=0.2)


def test_a_bundle_may_hold_the_leaf_alone_and_blocks_that_cannot_be_read(hook, other, tmp_path):
    leaf = TlsFiles(tmp_path).certificate.read_bytes()
    broken = b"-----BEGIN CERTIFICATE-----\neA==\n-----END CERTIFICATE-----\n"
    bundle = {"caBundle": base64.b64encode(broken + leaf).decode()}

    assert call(hook.client_config | bundle) == {"a": 1}
    with pytest.raises(WebhookError, match="CERTIFICATE_VERIFY"):
        call(other.client_config | bundle)


def test_an_endless_reply_is_cut_off(hook):
    hook.answer = lambda review: Raw(repeat(b" " * 65536))

    with pytest.raises(WebhookError, match="larger than the limit"):
        call(hook.client_config)


def test_the_deadline_covers_a_reply_that_trickles(hook):
    hook.answer = lambda review: Raw(b" " for _ in iter(lambda: hook.closed.wait(0.02), True))

    with pytest.raises(WebhookError, match=r"within 0\.3 s"):
        call(hook.client_config, timeout=0.3)


def test_only_the_bundle_is_trusted(hook, other):
    for bundle, why in ((other.ca_bundle, "CERTIFICATE_VERIFY"), ("", "CERTIFICATE_VERIFY"), ("eA==", "caBundle")):
        with pytest.raises(WebhookError, match=why):
            call(hook.client_config | {"caBundle": bundle})
    assert hook.received == []


def test_a_service_must_have_an_address_and_a_certificate_in_its_own_name(hook):
    services = webhooks.parse_services(f"tools/hook:8443={hook.address}, tools/other={hook.address}")

    def service(name, port):
        return {"service": {"namespace": "tools", "name": name, "port": port}, "caBundle": hook.ca_bundle}

    assert call(service("hook", 8443), services=services) == {"a": 1}
    with pytest.raises(WebhookError, match="--webhook-services"):
        call(service("hook", 443), services=services)
    with pytest.raises(WebhookError, match=r"other\.tools\.svc"):
        call(service("other", 443), services=services)


@pytest.mark.parametrize("text", ["hook=h:1", "a/b=h", "a/b=h:0", "a/b:70000=h:1", "a/b=https://h:1", "a/b=h:1/path"])
def test_a_malformed_service_is_refused(text):
    with pytest.raises(ValueError, match="NAMESPACE/NAME"):
        webhooks.parse_services(text)


def test_a_webhook_that_hangs_gets_a_bounded_number_of_calls_and_the_rest_wait(hook, other):
    released = Event()
    hook.answer = lambda review: released.wait(PATIENCE_SECONDS) and review
    held = [
        webhooks.start({}, hook.client_config, {"a": 1}, PATIENCE_SECONDS) for _ in range(webhooks.MOST_IN_FLIGHT + 2)
    ]
    eventually(lambda: len(hook.received) == webhooks.MOST_IN_FLIGHT)
    with pytest.raises(WebhookError, match="did not answer"):
        webhooks.call({}, hook.client_config, {}, 0.1)
    assert call(other.client_config) == {"a": 1}
    assert len(hook.received) == webhooks.MOST_IN_FLIGHT
    released.set()

    assert [each.result() for each in held] == [{"a": 1}] * len(held)
    assert call(hook.client_config) == {"a": 1}


def test_a_path_that_is_known_only_with_its_last_slash_is_called_so(hook):
    hook.answer = lambda review: review if hook.received[-1].path.startswith("/check/") else Raw(code=301)

    assert call(hook.client_config | {"url": f"https://{hook.address}/check/"}) == {"a": 1}
