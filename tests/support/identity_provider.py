"""A real OpenID Connect provider on loopback, over TLS, with one registered client."""

import base64
import hashlib
import re
import ssl
import threading
from pathlib import Path

import flask
import httpx
import oidc_provider_mock
import yaml
from werkzeug.serving import make_server

from controlplane.server.tls import TlsFiles


class IdentityProvider:
    """While `is_down`, it answers 503. It checks PKCE, which the package leaves out."""

    def __init__(self, files: TlsFiles, authority: Path) -> None:
        app = oidc_provider_mock.app(require_client_registration=True, require_nonce=True)
        app.wsgi_app, app.debug = app.wsgi_app.app, False  # without the debugger
        app.before_request(self._check)
        app.after_request(self._without_outside_assets)
        self.is_down, self._challenges, self._authority = False, set(), authority
        self._server = make_server("127.0.0.1", 0, app, True, ssl_context=(str(files.certificate), str(files.key)))
        self.url = f"https://127.0.0.1:{self._server.server_port}"
        self.http = httpx.Client(base_url=self.url, verify=ssl.create_default_context(cafile=authority), timeout=60)

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.http.close()
        self._server.shutdown()
        self._server.server_close()

    def register(self, folder: Path, redirect_uri: str) -> dict[str, str]:
        """The variables of a server that is a new client."""
        client = self.http.post("/oauth2/clients", json={"redirect_uris": [redirect_uri]}).json()
        issuer = {"url": self.url, "audiences": [client["client_id"], "other"], "audienceMatchPolicy": "MatchAny"}
        rules = {
            "issuer": issuer | {"certificateAuthority": self._authority.read_text()},
            "claimMappings": {
                "username": {"claim": "sub", "prefix": ""},
                "groups": {"claim": "groups", "prefix": "sso:"},
            },
        }
        kind = {"apiVersion": "apiserver.config.k8s.io/v1", "kind": "AuthenticationConfiguration"}
        (folder / "authentication.yaml").write_text(yaml.safe_dump(kind | {"jwt": [rules]}))
        (folder / "secret").write_text(client["client_secret"] + "\n")
        return {
            "CONTROLPLANE_AUTHENTICATION_CONFIG": str(folder / "authentication.yaml"),
            "CONTROLPLANE_OIDC_CLIENT_ID": client["client_id"],
            "CONTROLPLANE_OIDC_CLIENT_SECRET_FILE": str(folder / "secret"),
        }

    def answer(self, authorization_url: str, **form: str) -> str:
        """The path and query to which it sends the browser back."""
        return httpx.URL(self.http.post(authorization_url, data=form).headers["Location"]).raw_path.decode()

    def _check(self):
        request = flask.request
        if self.is_down:
            return "", 503
        if request.path == "/oauth2/authorize" and request.args.get("code_challenge_method") == "S256":
            self._challenges.add(request.args["code_challenge"])
        if request.path == "/oauth2/token":
            digest = hashlib.sha256(request.form.get("code_verifier", "").encode()).digest()
            if base64.urlsafe_b64encode(digest).decode().rstrip("=") not in self._challenges:
                return {"error": "invalid_grant"}, 400
        return None

    def _without_outside_assets(self, response):
        """Its page links to a style sheet on the internet."""
        if response.mimetype == "text/html" and not response.direct_passthrough:
            page = re.sub(r"<link[^>]*>", "", response.get_data(as_text=True))
            response.set_data(page.replace("<style", '<link rel="icon" href="data:,"><style', 1))
        return response
