"""Tokens, reply formats, limits, and the places where this server differs from Kubernetes on purpose."""

import base64
import codecs
import json
import ssl
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import httpx
import pytest
import yaml

from tests.support.api import Api

MAP = {"metadata": {"name": "a"}, "data": {"k": "grüße"}}


@pytest.fixture
def maps(namespace):
    return f"/api/v1/namespaces/{namespace}/configmaps"


def failure(reply):
    assert reply.body["kind"] == "Status"
    return reply.code, reply.body["reason"]


@pytest.mark.parametrize("path", ["/api", "/apis", "/api/v1/namespaces", "/openapi/v3", "/", "/no/such/path"])
def test_a_caller_with_no_token_is_refused(api, path):
    assert failure(api.get(path, {"Authorization": None})) == (403, "Forbidden")
    assert failure(api.get(path, {"Authorization": "Bearer wrong"})) == (401, "Unauthorized")


def test_a_reply_can_be_yaml_or_indented(api, maps):
    created = api.must("POST", maps, MAP)

    as_yaml = api.get(f"{maps}/a", {"Accept": "application/yaml"})
    indented = api.get(f"{maps}?pretty=true")

    assert as_yaml.headers["Content-Type"] == "application/yaml"
    assert yaml.safe_load(as_yaml.raw) == created
    assert b'\n  "items": [' in indented.raw
    assert indented.body["items"][0]["data"] == MAP["data"]


@pytest.mark.parametrize("media_type", ["application/json", "application/yaml", "application/json; charset=utf-8"])
def test_a_byte_order_mark_and_crlf_make_no_difference(api, maps, media_type):
    text = json.dumps(MAP, indent=1, ensure_ascii=False).replace("\n", "\r\n")

    reply = api.post(maps, codecs.BOM_UTF8 + text.encode(), {"Content-Type": media_type})

    assert (reply.code, reply.body["data"]) == (201, MAP["data"])


def test_a_chunked_body_with_no_content_type_is_json(api, maps):
    connection = api.connect()
    body = json.dumps(MAP).encode()
    connection.request("POST", maps, iter([body[:9], body[9:]]), api.headers())

    assert connection.getresponse().status == 201
    connection.close()


def test_each_warning_has_a_header_and_cannot_break_out_of_it(api, maps):
    reply = api.post(maps, {**MAP, "one": 1, 'tw"o\r\nX-Injected: 1': 2})

    warnings = reply.headers.get_all("Warning")
    assert len(warnings) == 2
    assert '299 - "unknown field \\"one\\""' in warnings
    assert "X-Injected" not in reply.headers


def test_a_request_past_its_timeout_stores_nothing(api, maps):
    assert failure(api.post(f"{maps}?timeout=1ns", MAP)) == (504, "Timeout")
    assert api.must("GET", maps)["items"] == []


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        pytest.param({**MAP, "data": {"k": "x" * 3 * 1024 * 1024}}, (413, "RequestEntityTooLarge"), id="too-large"),
        pytest.param('{"metadata":{"name":"a"},"x":' + "[" * 200 + "]" * 200 + "}", (400, "BadRequest"), id="too-deep"),
        pytest.param({"metadata": {"name": "a", "resourceVersion": "7"}}, (400, "BadRequest"), id="has-a-version"),
        pytest.param({"metadata": {"name": "a\0"}}, (422, "Invalid"), id="nul-in-the-name"),
    ],
)
def test_a_bad_create_is_refused_and_stores_nothing(api, maps, body, expected):
    assert failure(api.post(maps, body)) == expected
    assert api.must("GET", maps)["items"] == []


@pytest.mark.parametrize(
    "tail", ["/a%00", "?continue=W10", "?continue=%ff", "?resourceVersion=abc", "/a?resourceVersion=-1", "?limit=1e3"]
)
def test_a_malformed_read_is_a_bad_request(api, maps, tail):
    assert failure(api.get(maps + tail)) == (400, "BadRequest")


@pytest.mark.parametrize("position", [[1, "", -(2**63)], [True, "", None], [2**63, "", None]])
def test_a_continue_token_with_impossible_numbers_is_a_bad_request(api, maps, position):
    token = base64.urlsafe_b64encode(json.dumps(position).encode()).decode()

    assert failure(api.get(f"{maps}?limit=1&continue={token}")) == (400, "BadRequest")


@pytest.mark.parametrize("parameter", ["a*=bad'x'%ff", "a*=idna''%ff%zz", "a=" + "x" * 11_000], ids=range(3))
def test_a_media_type_parameter_that_cannot_be_decoded_is_ignored(api, maps, parameter):
    media_type = f"application/json;{parameter}"

    assert api.post(maps, MAP, {"Accept": media_type, "Content-Type": media_type}).code == 201


def test_head_is_not_a_verb(api, maps):
    api.must("POST", maps, MAP)

    assert [api.request("HEAD", maps + tail).code for tail in ("", "/a", "?watch=true")] == [405] * 3


def test_the_stray_fields_of_a_json_patch_are_named(api, maps):
    api.must("POST", maps, MAP)
    body = '[{"op":"test","path":"/data/k","value":"grüße","foo":1,"foo":2},{"op":"add","op":"remove","path":"/data"}]'
    headers = {"Content-Type": "application/json-patch+json"}
    notes = ['json patch unknown field "[0].foo"', 'json patch duplicate field "[1].op"']

    strict, ignored, warned = (
        api.patch(f"{maps}/a?dryRun=All&fieldValidation={mode}", body, headers) for mode in ("Strict", "Ignore", "Warn")
    )

    assert failure(strict) == (422, "Invalid")
    assert ", ".join(notes) in strict.body["message"]
    assert (ignored.code, ignored.headers.get_all("Warning")) == (200, None)
    assert (warned.code, warned.headers.get_all("Warning")) == (200, [f"299 - {json.dumps(note)}" for note in notes])


def test_a_dry_run_in_the_query_holds_even_with_a_body(api, maps):
    api.must("POST", maps, MAP)

    assert api.delete(f"{maps}/a?dryRun=All", {"propagationPolicy": "Background"}).code == 200
    assert api.get(f"{maps}/a").code == 200


@pytest.mark.parametrize("body", ["[]", "{", '{"gracePeriodSeconds": "soon"}', '{"kind": "Pod"}'])
def test_undecodable_delete_options_are_a_bad_request(api, maps, body):
    api.must("POST", maps, MAP)

    assert failure(api.delete(f"{maps}/a", body)) == (400, "BadRequest")
    assert api.get(f"{maps}/a").code == 200


@pytest.mark.parametrize("subresource", ["exec", "attach", "log", "portforward", "proxy/metrics"])
def test_routes_that_need_a_container_say_that_none_runs(api, namespace, subresource):
    reply = api.get(f"/api/v1/namespaces/{namespace}/pods/p/{subresource}")

    assert failure(reply) == (405, "MethodNotAllowed")
    assert "no containers run" in reply.body["message"]


def test_the_gate_dry_run_refuses_dry_runs(start_server):
    api = start_server("--feature-gates", "DryRun=false").api
    maps = "/api/v1/namespaces/default/configmaps"
    api.must("POST", maps, MAP)

    assert failure(api.put(f"{maps}/a?dryRun=All", MAP)) == (400, "BadRequest")
    assert failure(api.delete(f"{maps}/a", {"dryRun": ["All"]})) == (400, "BadRequest")


def test_concurrent_patches_all_land_and_one_concurrent_create_wins(server, api, maps):
    def write(who):
        with Api(server.kubeconfig) as own:
            created = own.post(maps, MAP).code
            return created, [own.patch(f"{maps}/a", {"data": {f"k{who}-{n}": "v"}}).code for n in range(10)]

    with ThreadPoolExecutor(8) as pool:
        created, patched = zip(*pool.map(write, range(8)), strict=True)

    assert sorted(created) == [201] + [409] * 7
    assert set(sum(patched, [])) == {200}  # noqa: RUF017
    assert len(api.must("GET", f"{maps}/a")["data"]) == 81


def test_the_body_of_a_get_is_ignored_and_the_connection_goes_on(api):
    with closing(api.connect()) as connection:
        for size in (5_000_000, 2, 0):
            connection.request("GET", "/api/v1/namespaces/default", b"x" * size, api.headers())
            reply = connection.getresponse()

            assert (reply.status, json.load(reply)["kind"], reply.will_close) == (200, "Namespace", False)


@pytest.mark.parametrize("version", ["HTTP/1.1", "HTTP/2"])
def test_the_reply_to_a_head_has_a_length_and_no_body(api, version):
    trust = ssl.create_default_context(cadata=ssl.DER_cert_to_PEM_cert(api.tls.get_ca_certs(binary_form=True)[0]))
    with httpx.Client(http2=version == "HTTP/2", verify=trust, headers=api.headers(), trust_env=False) as client:
        head, get = (client.request(method, f"{api.url}/version") for method in ("HEAD", "GET"))

    assert (head.http_version, head.status_code, head.content) == (version, 200, b"")
    assert int(head.headers["Content-Length"]) == len(get.content)
