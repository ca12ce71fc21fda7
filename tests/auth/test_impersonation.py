import json
from contextlib import closing

import pytest

from tests.auth.callers import RBAC, WHO_AM_I, account_token, add_config_map, bearer, let_watch


def who_am_i(api, *headers):
    """With headers that may repeat."""
    with closing(api.connect()) as connection:
        connection.putrequest("POST", WHO_AM_I)
        for name, value in (
            *api.headers({"Content-Type": "application/json", "Content-Length": "2"}).items(),
            *headers,
        ):
            connection.putheader(name, value)
        connection.endheaders(b"{}")
        return json.load(connection.getresponse())


def test_repeated_headers_add_values_and_a_comma_does_not(api):
    review = who_am_i(
        api,
        ("Impersonate-User", "zoë".encode()),
        ("Impersonate-Group", "cn=a,dc=b"),
        ("Impersonate-Group", "team"),
        ("Impersonate-Extra-Example.com%2F%53cope", "read"),
        ("Impersonate-Extra-Example.com%2F%53cope", "a,b"),
    )

    assert review["status"]["userInfo"] == {
        "username": "zoë",
        "groups": ["cn=a,dc=b", "team", "system:authenticated"],
        "extra": {"example.com/Scope": ["read", "a,b"]},
    }


@pytest.mark.parametrize(
    "header",
    [("Impersonate-Group", "a"), ("Impersonate-Uid", "1"), ("Impersonate-Extra-A", "b"), ("Impersonate-User", b"\xff")],
    ids=["group-alone", "uid-alone", "extra-alone", "not-utf-8"],
)
def test_malformed_impersonation_is_a_bad_request(api, header):
    assert who_am_i(api, header)["code"] == 400


def test_watch_ends_when_the_right_to_impersonate_is_withdrawn(api, namespace):
    headers = bearer(account_token(api, namespace)) | {"Impersonate-User": f"system:serviceaccount:{namespace}:other"}
    rule = {"apiGroups": [""], "resources": ["serviceaccounts"], "verbs": ["impersonate"]}
    binding = {"roleRef": {"kind": "Role", "name": "as"}, "subjects": [{"kind": "ServiceAccount", "name": "robot"}]}
    api.must("POST", f"{RBAC}/namespaces/{namespace}/roles", {"metadata": {"name": "as"}, "rules": [rule]})
    api.must("POST", f"{RBAC}/namespaces/{namespace}/rolebindings", {"metadata": {"name": "as"}, **binding})

    with api.watch(let_watch(api, namespace, "ServiceAccount", "other"), headers) as events:
        add_config_map(api, namespace, "before")
        assert next(events)["object"]["metadata"]["name"] == "before"
        api.must("DELETE", f"{RBAC}/namespaces/{namespace}/rolebindings/as")
        add_config_map(api, namespace, "after")
        assert list(events) == []
