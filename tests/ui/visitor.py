"""A client of the web admin that needs no browser."""

import html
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
            connection.request(
                method, path, urlencode(form, doseq=True), {name: text for name, text in headers.items() if text}
            )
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


class Page:
    """Where a reply leads."""

    def __init__(self, visitor, reply, address=""):
        while reply.code == 303:
            address = reply.headers["Location"]
            reply = visitor.send("GET", address)
        self.visitor, self.address, self.code = visitor, address, reply.code
        self.main = reply.body.partition("<main")[2]
        self.text = " ".join(html.unescape(re.sub("<[^>]*>", " ", self.main)).split())

    def submit(self, through=None, **typed):
        form = {}
        for name, value in re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', self.main):
            form.setdefault(name, []).append(html.unescape(value))
        del form["csrfmiddlewaretoken"]
        return send(through or self.visitor, self.address, **form | typed)


def visit(visitor, address):
    return Page(visitor, visitor.send("GET", address), address)


def send(visitor, address, **form):
    return Page(visitor, visitor.post(address, **form), address)


def signed_in(server, token):
    visitor = Visitor(server)
    assert visitor.post("/ui/sign-in", token=token).code == 303
    return visitor
