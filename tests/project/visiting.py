"""What the tests of several projects do with the project's own pages."""

import hashlib
import os
from pathlib import Path

PAGES = Path(__file__).with_name("pages.py").read_text()
MAPS = "/api/v1/namespaces/default/configmaps"


def add_pages(project):
    """They come first in its URLs, as they would in a project that was there before."""
    project.add("acme/pages.py", PAGES)
    project.add("acme/urls.py", "from acme import pages\nurlpatterns[:0] = pages.urlpatterns")


def submit(visitor, path, **fields):
    """Send a form of Django's admin, and return the reply."""
    visitor.get(path).raise_for_status()
    token = next(cookie.value for cookie in visitor.cookies.jar if "csrf" in cookie.name)
    return visitor.post(path, data=fields | {"csrfmiddlewaretoken": token})


def uploads_whole(visitor):
    content = os.urandom(5 << 20)
    reply = visitor.post("/upload/", files={"file": content})
    return reply.json() == {"sha256": hashlib.sha256(content).hexdigest()}
