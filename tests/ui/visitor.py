"""A client of the web admin that needs no browser."""

import http.client
import re
from contextlib import closing
from http.cookies import SimpleCookie
from urllib.parse import urlencode, urlsplit

from tests.support.api import PATIENCE_SECONDS, Reply


class Visitor:
    """Keeps cookies, and has a new connection for each request, so that any worker may answer."""

    def __init__(self, server, url=None, source="127.0.0.1"):
        """`url` is that of a proxy, and `source` is the loopback address to come from."""
        self._tls, self._url, self._source = server.api.tls, url or server.api.url, source
        self.cookies, self.headers = {}, {}
        self.send("GET", "/ui/sign-in")

    def send(self, method, path, **form):
        headers = {
            "Origin": self._url,
            "Content-Type": "application/x-www-form-urlencoded",
            "Cookie": "; ".join(f"{name}={value}" for name, value in self.cookies.items()),
            **self.headers,
        }
        options = {"context": self._tls, "timeout": PATIENCE_SECONDS, "source_address": (self._source, 0)}
        with closing(http.client.HTTPSConnection(urlsplit(self._url).netloc, **options)) as connection:
            connection.request(method, path, urlencode(form), {name: text for name, text in headers.items() if text})
            response = connection.getresponse()
            reply = Reply(response.status, response.headers, response.read())
        for line in reply.headers.get_all("Set-Cookie", ()):
            self.cookies |= {name: cookie.coded_value for name, cookie in SimpleCookie(line).items()}
        return reply

    def post(self, path, **form):
        return self.send("POST", path, csrfmiddlewaretoken=self.cookies["__Host-csrf"], **form)

    def new_token(self, name):
        """As an administrator, for a user: the token, and its id."""
        created = self.post(f"/ui/people/user?name={name}", action="token", lifetime="1 day")
        return re.search(r"cp:(\w+):[\w-]+", self.send("GET", created.headers["Location"]).body).group(0, 1)
