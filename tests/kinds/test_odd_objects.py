"""A well-typed object, however senseless, is stored or refused. If it is stored, its table can be printed."""

import random

import pytest

from resources import facts
from resources.machinery.names import GroupVersionKind, split_api_version
from resources.schema import types
from tests.kinds.samples import SIGNING_REQUEST

ROUNDS = 12
TABLE = {"Accept": "application/json;as=Table;v=v1;g=meta.k8s.io"}
WORDS = ["", "a", "a b", "é", "0", "1-2", "50%", "cpu", "True", "Indexed", "OnDelete", "Resource", "Object", "External"]
SCALARS = {
    "string": WORDS,
    "integer": [0, 1, 2, -1, 2**31 - 1],
    "boolean": [False, True],
    "byte": ["", "AAAA"],
    types.QUANTITY: ["0", "-1", "1500m", "1Ei"],
    types.INT_OR_STRING: [0, -1, 1, "", "a", "5%"],
    f"{types.META}Time": [None, "1970-01-01T00:00:00Z", "9999-01-01T00:00:00Z"],
    f"{types.META}MicroTime": [None, "2025-01-01T00:00:00.000001Z"],
}


def template(restart_policy):
    pod = {"restartPolicy": restart_policy, "containers": [{"name": "c", "image": "app:1"}]}
    return {"metadata": {"labels": {"app": "web"}}, "spec": pod}


WORKLOAD = {"spec": {"selector": {"matchLabels": {"app": "web"}}, "template": template("Always")}}
JOB = {"spec": {"template": template("Never")}}
# The least that each kind accepts, where that is more than a name.
VALID = dict.fromkeys(("deployments", "replicasets", "statefulsets", "daemonsets"), WORKLOAD) | {
    "certificatesigningrequests": {"spec": SIGNING_REQUEST},
    "controllerrevisions": {"data": {"a": 1}},
    "cronjobs": {"spec": {"schedule": "@daily", "jobTemplate": JOB}},
    "endpointslices": {"addressType": "IPv4"},
    "horizontalpodautoscalers": {
        "spec": {"scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "d"}, "maxReplicas": 1}
    },
    "ingressclasses": {"spec": {"controller": "example.com/c"}},
    "ingresses": {"spec": {"rules": [{}]}},
    "ipaddresses": {"spec": {"parentRef": {"resource": "services", "name": "s"}}},
    "jobs": JOB,
    "rolebindings": {"roleRef": {"kind": "Role", "name": "r"}},
    "replicationcontrollers": {"spec": {"template": template("Always")}},
    "servicecidrs": {"spec": {"cidrs": ["192.0.2.0/24"]}},
    "resourceslices": {"spec": {"driver": "d", "allNodes": True, "pool": {"name": "p", "resourceSliceCount": 1}}},
    "runtimeclasses": {"handler": "h"},
    "csistoragecapacities": {"storageClassName": "c"},
    "flowschemas": {"spec": {"priorityLevelConfiguration": {"name": "p"}}},
    "prioritylevelconfigurations": {"spec": {"type": "Limited", "limited": {"limitResponse": {"type": "Reject"}}}},
    "storageclasses": {"provisioner": "p"},
    "volumeattachments": {"spec": {"attacher": "a", "nodeName": "n", "source": {"persistentVolumeName": "v"}}},
    "volumeattributesclasses": {"driverName": "d", "parameters": {"a": "b"}},
}
GROUPS = ("apps", "autoscaling", "batch", "certificates", "coordination", "discovery", "networking", "node", "policy")
RESOURCES = [
    pytest.param(api_version, entry, id=f"{entry['name']}.{api_version}")
    for api_version, entries in facts.table("resources").items()
    for entry in entries
    if "/" not in entry["name"]
    and (
        api_version.startswith((*GROUPS, "flowcontrol", "resource", "scheduling", "storage"))
        or entry["name"] in ("replicationcontrollers", "resourcequotas", "rolebindings")
    )
]


def odd_value(schema, chance):
    name = types.referenced(schema)
    if choices := SCALARS.get(name or ("byte" if schema.get("format") == "byte" else schema.get("type"))):
        return chance.choice(choices)
    if name:
        properties = facts.table("schemas")[name].get("properties", {})
        keys = [key for key in properties if key not in ("apiVersion", "kind", "metadata")]
        return {key: odd_value(properties[key], chance) for key in keys if chance.random() < min(0.7, 3 / len(keys))}
    if "items" in schema:
        return [odd_value(schema["items"], chance) for _ in range(chance.randrange(3))]
    return {chance.choice(WORDS): odd_value(schema["additionalProperties"], chance)}


@pytest.mark.parametrize(("api_version", "entry"), RESOURCES)
def test_an_odd_object_is_stored_and_shown_or_else_refused(api, namespace, api_version, entry):
    root = "/api/v1" if api_version == "v1" else f"/apis/{api_version}"
    collection = f"{root}/namespaces/{namespace}/{entry['name']}" if entry["namespaced"] else f"{root}/{entry['name']}"
    name = "192.0.2.9" if entry["name"] == "ipaddresses" else namespace
    path, chance = f"{collection}/{name}", random.Random(entry["name"])
    type_name = types.type_name(GroupVersionKind(*split_api_version(api_version), entry["kind"]))
    schema = {"$ref": f"#/components/schemas/{type_name}"}
    has_status = any(other["name"] == f"{entry['name']}/status" for other in facts.table("resources")[api_version])
    api.must("POST", collection, {"metadata": {"name": name}, **VALID.get(entry["name"], {})})

    for _ in range(ROUNDS):
        odd = odd_value(schema, chance)
        replies = [api.post(f"{collection}?dryRun=All", {"metadata": {"generateName": "odd-"}, **odd})]
        replies += [api.patch(target, odd) for target in ([path, f"{path}/status"] if has_status else [path])]

        assert {reply.code for reply in replies} <= {200, 201, 422}, odd
        assert api.get(path, TABLE).code == 200, odd
    api.must("DELETE", path)
