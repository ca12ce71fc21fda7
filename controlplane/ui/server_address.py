"""How kubectl is to reach the server that a browser has reached."""

from urllib.parse import urlsplit

from django.http import HttpRequest

from controlplane.api.templates import prefix_of
from controlplane.config import folder, kubeconfig
from controlplane.context import plane_of

_PROXY_HEADERS = ("Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto")


def of(request: HttpRequest) -> tuple[str, bytes]:
    """The URL, and the authority to trust, which is empty for the system's. The request has passed the CSRF check."""
    config, headers = plane_of(request).config, request.headers
    if config.external_url:
        return config.external_url, kubeconfig.external_authority(config)
    if config.standalone:
        return f"https://{request.get_host()}{prefix_of(request)}", kubeconfig.authority(config)
    seen = f"{request.scheme}://{request.get_host()}"
    # The browser knows the address that a proxy presented, even where the project's settings do not.
    origin = headers.get("Origin", seen) if headers.get("Sec-Fetch-Site") == "same-origin" else seen
    is_direct = origin == seen and request.is_secure() and not any(name in headers for name in _PROXY_HEADERS)
    return origin + prefix_of(request), _authority_of_serve(request) if is_direct else b""


def _authority_of_serve(request: HttpRequest) -> bytes:
    """From the kubeconfig that `serve` wrote as it started, if it still runs and the request came to its port."""
    file = plane_of(request).config.data_dir / "kubeconfig"
    is_its_port = str(urlsplit(kubeconfig.server_in(file) or "").port) == request.META["SERVER_PORT"]
    return kubeconfig.authority_in(file) if is_its_port and folder.is_occupied(file.parent) else b""
