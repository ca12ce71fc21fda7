"""What recorded cases cannot show: races, exhaustion, size limits, and the text of errors."""

import base64
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.api import Api

NODE_PORTS = range(30_000, 32_768)
MEBIBYTE = 1024 * 1024


def service(name, **spec):
    return {"metadata": {"name": name}, "spec": {"ports": [{"port": 80}], **spec}}


def causes(reply):
    return [(cause["reason"], cause["field"]) for cause in reply.body["details"]["causes"]]


def test_of_concurrent_services_that_ask_for_one_address_exactly_one_gets_it(server, namespace):
    def create(number):
        with Api(server.kubeconfig) as api:
            return api.post(f"/api/v1/namespaces/{namespace}/services", service(f"s{number}", clusterIP="10.96.0.77"))

    with ThreadPoolExecutor(8) as pool:
        codes = sorted(reply.code for reply in pool.map(create, range(8)))

    assert codes == [201] + [422] * 7


def test_a_dry_run_holds_no_address(api, namespace):
    path, body = f"/api/v1/namespaces/{namespace}/services", service("web", clusterIP="10.96.0.78")

    assert [api.post(f"{path}?dryRun=All", body).code, api.post(path, body).code] == [201, 201]


def test_every_node_port_is_given_once_and_then_the_range_is_said_to_be_full(start_server):
    api, path = start_server().api, "/api/v1/namespaces/default/services"
    ports = [{"name": f"p{number}", "port": number} for number in NODE_PORTS]

    made = api.must("POST", path, service("all", type="NodePort", ports=ports))
    refused = api.post(path, service("more", type="NodePort"))
    api.must("DELETE", f"{path}/all")

    assert sorted(port["nodePort"] for port in made["spec"]["ports"]) == list(NODE_PORTS)
    assert refused.code == 422
    assert "every node port in 30000-32767 is taken" in refused.body["message"]
    assert api.post(path, service("more", type="NodePort")).code == 201


@pytest.mark.parametrize(("resource", "key", "path"), [("configmaps", "binaryData", "[]"), ("secrets", "data", "data")])
def test_data_may_fill_a_mebibyte_and_no_more(api, namespace, resource, key, path):
    def create(size):
        body = {"metadata": {"name": "big"}, key: {"k": base64.b64encode(bytes(size)).decode()}}
        return api.post(f"/api/v1/namespaces/{namespace}/{resource}?dryRun=All", body)

    assert create(MEBIBYTE).code == 201
    assert causes(create(MEBIBYTE + 1)) == [("FieldValueTooLong", path)]


def test_a_refused_secret_is_not_quoted(api, namespace):
    value = "correct-horse"
    body = {"metadata": {"name": "s"}, "type": "kubernetes.io/dockercfg", "stringData": {".dockercfg": value}}

    reply = api.post(f"/api/v1/namespaces/{namespace}/secrets", body)

    assert causes(reply) == [("FieldValueInvalid", "data[.dockercfg]")]
    assert value.encode() not in reply.raw
    assert base64.b64encode(value.encode()) not in reply.raw
