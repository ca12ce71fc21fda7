"""The web admin behind a proxy that rewrites Host, and whose X-Forwarded-For names the caller."""

import json

import pytest
import yaml

from controlplane.config import proxies
from controlplane.server.tls import TlsFiles
from tests.support.tls_proxy import tls_proxy
from tests.ui.visitor import Visitor


@pytest.mark.slow
def test_sign_in_throttle_audit_and_kubeconfig_follow_the_settings(start_server, tmp_path):
    server = start_server()
    port, files = server.port, TlsFiles(server.data_dir)
    with tls_proxy(files, port, upstream_tls=server.api.tls) as url:
        assert Visitor(server, url).post("/ui/sign-in", token=server.api.token).code == 403

        flags = (f"--external-url={url}/", "--trusted-proxies=127.0.0.1", f"--audit-log={tmp_path}/audit.log")
        server.restart(f"--port={port}", *flags)
        ann, guesser = Visitor(server, url, "127.0.0.2"), Visitor(server, url, "127.0.0.3")
        for number in range(20):  # Names that cannot be anyone's cost no hashing.
            guesser.headers["X-Forwarded-For"] = f"192.0.2.{number}"
            assert "do not match" in guesser.post("/ui/sign-in", name=f"{number}\0", password="guess").body
        assert "Too many attempts" in guesser.post("/ui/sign-in", name="\0", password="guess").body
        assert "do not match" in ann.post("/ui/sign-in", name="\0", password="guess").body

        assert ann.post("/ui/sign-in", token=server.api.token).code == 303
        kubeconfig = yaml.safe_load(ann.post("/ui/account/kubeconfig").raw)
        assert kubeconfig["clusters"][0]["cluster"] == {"server": url}
        assert server.api.get("/.well-known/openid-configuration").body["jwks_uri"] == f"{url}/openid/v1/jwks"
        for origin, referer, code in [(f"{url}0", url, 403), (None, f"{url}0/ui/", 403), (None, f"{url}/ui/", 200)]:
            ann.headers = {"Origin": origin, "Referer": referer}
            assert ann.post("/ui/account/kubeconfig").code == code

    direct = Visitor(server, source="127.0.0.3")
    direct.headers["X-Forwarded-For"] = "192.0.2.99"
    assert "Too many attempts" in direct.post("/ui/sign-in", name="\0", password="guess").body
    events = map(json.loads, (tmp_path / "audit.log").read_text().splitlines())
    sources = {tuple(event["sourceIPs"]) for event in events if event["requestURI"] == "/ui/sign-in"}
    assert sources == {("127.0.0.2", "127.0.0.1"), ("127.0.0.3", "127.0.0.1"), ("127.0.0.3",)}


@pytest.mark.parametrize(
    ("peer", "lines", "caller"),
    [
        pytest.param("192.0.2.1", ["10.0.0.2"], "192.0.2.1", id="untrusted-peer"),
        pytest.param("10.0.0.1", [], "10.0.0.1", id="no-header"),
        pytest.param("10.0.0.1", ["192.0.2.9, 192.0.2.1, 10.0.0.2"], "192.0.2.1", id="two-proxies"),
        pytest.param("10.0.0.1", ["192.0.2.9", "192.0.2.1"], "192.0.2.1", id="two-lines"),
        pytest.param("10.0.0.1", ["192.0.2.9, unknown"], "10.0.0.1", id="no-address"),
        pytest.param("10.0.0.1", ["x," * 5000 + "192.0.2.1:4711"], "192.0.2.1", id="long-with-port"),
        pytest.param("::ffff:10.0.0.1", ["[2001:db8::1%zone]:4711"], "2001:db8::1", id="ipv6"),
        pytest.param("", ["192.0.2.1"], "192.0.2.1", id="unix-socket"),
    ],
)
def test_forwarded_addresses_are_read_from_the_right(peer, lines, caller):
    scope = {"client": (peer, 0), "headers": [(b"x-forwarded-for", line.encode()) for line in lines]}

    assert proxies.route(scope, ["10.0.0.0/8", "unix"])[0] == caller


def test_the_external_url_is_written_as_a_browser_writes_its_origin():
    assert proxies.external_url("https://Example.com:443/Platform/") == "https://example.com/Platform"
