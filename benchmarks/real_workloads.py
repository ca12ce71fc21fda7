"""The workloads on what operators send: pods, deployments and large definitions. Bodies are JSON, not protobuf."""

import json
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

from benchmarks.definitions import Definitions
from benchmarks.workloads import CACHED, CRDS, Driver, Object, milliseconds, numbered, until

ADMISSION = "admissionregistration.k8s.io/v1"
POLICY_RULES = (
    "object.spec.containers.all(c, has(c.resources.limits))",
    "object.metadata.name != 'refused'",
    "object.spec.containers.all(c, c.image.startsWith('example.com/'))",
)


def pod_spec() -> Object:
    def container(name: str, port: int) -> Object:
        return {
            "name": name,
            "image": f"example.com/{name}:1.2.3",
            "args": ["--listen", f":{port}"],
            "ports": [{"name": f"http-{name}", "containerPort": port}],
            "env": [{"name": f"SETTING_{n}", "value": str(n)} for n in range(6)],
            "resources": {"requests": {"cpu": "100m", "memory": "128Mi"}, "limits": {"memory": "256Mi"}},
            "readinessProbe": {"httpGet": {"path": "/ready", "port": port}},
            "securityContext": {"runAsNonRoot": True, "capabilities": {"drop": ["ALL"]}},
            "volumeMounts": [{"name": "settings", "mountPath": "/etc/app"}],
        }

    return {
        "containers": [container("app", 8080), container("proxy", 9090)],
        "volumes": [{"name": "settings", "configMap": {"name": "settings"}}],
    }


def pod(name: str) -> Object:
    return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name, "labels": {"app": "web"}}, "spec": pod_spec()}


def deployment(name: str, stamp: str) -> Object:
    template = {"metadata": {"labels": {"app": "web"}, "annotations": {"n": stamp}}, "spec": pod_spec()}
    spec = {"selector": {"matchLabels": {"app": "web"}}, "template": template}
    return {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": name}, "spec": spec}


def route(group: str, name: str) -> Object:
    modifier = {"type": "RequestHeaderModifier", "requestHeaderModifier": {"add": [{"name": "via", "value": "b"}]}}
    headers = [{"name": "tier", "value": "a"}]
    rules = [
        {
            "matches": [{"path": {"type": "PathPrefix", "value": f"/v{n}"}, "headers": headers}],
            "filters": [modifier],
            "backendRefs": [{"name": f"web-{n}", "port": 80}],
        }
        for n in range(3)
    ]
    spec = {"parentRefs": [{"name": "edge"}], "hostnames": ["shop.example.com"], "rules": rules}
    return {"apiVersion": f"{group}/v1", "kind": "HTTPRoute", "metadata": {"name": name}, "spec": spec}


def pods(namespace: str) -> str:
    return f"/api/v1/namespaces/{namespace}/pods"


class RealBench(Driver):
    def __init__(self, kubeconfig: Path, objects: int, seconds: int, definitions: Definitions) -> None:
        super().__init__(kubeconfig, objects, seconds)
        self.definitions = definitions
        for each in definitions.routes:
            self.api.must("POST", CRDS, each)
        until(lambda: self.api.get(f"/apis/{definitions.route_group}/v1/httproutes").code == 200)
        self.home = pods(self.namespace())
        self.load(self.home, [pod(f"p{n}") for n in range(objects)])

    def pod_create_per_s(self) -> float:
        return self._create_pods(self.namespace())

    def pod_status_per_s(self) -> float:
        condition = {"type": "Ready", "status": "True", "message": f"{time.time_ns()}-@"}
        path = f'"{self.home}/p" .. (n * 7919 % {self.objects}) .. "/status"'
        body = numbered({"status": {"conditions": [condition]}})
        return self.wrk("PATCH", path, body, "application/strategic-merge-patch+json")

    def deployment_apply_per_s(self) -> float:
        """Each of 100 deployments is created once, and then changed."""
        body = numbered(deployment("d#", f"{time.time_ns()}-@")).replace("d#", "d' .. (n % 100) .. '")
        path = f'"/apis/apps/v1/namespaces/{self.namespace()}/deployments/d" .. (n % 100) .. "?fieldManager=bench"'
        return self.wrk("PATCH", path, body, "application/apply-patch+yaml")

    def route_create_per_s(self) -> float:
        """A kind whose schema has many CEL rules."""
        group = self.definitions.route_group
        path = f'"/apis/{group}/v1/namespaces/{self.namespace()}/httproutes"'
        return self.wrk("POST", path, numbered(route(group, "r@")))

    def policed_create_per_s(self) -> float:
        """Pods under an admission policy of three rules, which no later row meets."""
        name = self.namespace()
        match = {
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": name}},
            "resourceRules": [
                {"apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"], "operations": ["CREATE"]}
            ],
        }
        policy = {"matchConstraints": match, "validations": [{"expression": rule} for rule in POLICY_RULES]}
        binding = {"policyName": name, "validationActions": ["Deny"]}
        with ExitStack() as afterwards:
            for kind, plural, spec in (("Policy", "policies", policy), ("PolicyBinding", "policybindings", binding)):
                path = f"/apis/{ADMISSION}/validatingadmission{plural}"
                identity = {"apiVersion": ADMISSION, "kind": f"ValidatingAdmission{kind}", "metadata": {"name": name}}
                self.api.must("POST", path, identity | {"spec": spec})
                afterwards.callback(self.api.must, "DELETE", f"{path}/{name}")
            until(lambda: self.api.post(f"{pods(name)}?dryRun=All", pod("refused")).code == 422, pause=0.1)
            return self._create_pods(name)

    def pod_table_ms(self) -> float:
        """What `kubectl get pods` asks for."""
        return self._list_as("Table", "rows")

    def pod_metadata_ms(self) -> float:
        return self._list_as("PartialObjectMetadataList", "items")

    def large_definitions_ms(self) -> float:
        """A dry run of eight definitions."""
        bodies = [json.dumps(each) for each in self.definitions.large]
        return milliseconds(lambda: [self.api.must("POST", f"{CRDS}?dryRun=All", body) for body in bodies])

    def watch_latency_ms(self) -> float:
        """From sending a create until one watcher has it."""
        path = pods(self.namespace())
        since = self.api.must("GET", path)["metadata"]["resourceVersion"]
        with self.api.stream(f"{path}?watch=true&resourceVersion={since}") as stream:
            assert stream.status == 200
            return statistics.median(
                milliseconds(lambda n=n: (self.api.must("POST", path, pod(f"p{n}")), stream.readline()))
                for n in range(100)
            )

    def get_p99_beside_writes_ms(self) -> float:
        """One client's gets, 10 ms apart, while 16 others create pods."""
        took = []
        with ThreadPoolExecutor() as beside:
            writing = beside.submit(self._create_pods, self.namespace())
            while not writing.done():
                took.append(milliseconds(lambda: self.api.must("GET", f"{self.home}/p0")))
                time.sleep(0.01)
            writing.result()
        return statistics.quantiles(took, n=100, method="inclusive")[-1]

    def _create_pods(self, namespace: str) -> float:
        return self.wrk("POST", f'"{pods(namespace)}"', numbered(pod("p@")))

    def _list_as(self, form: str, key: str) -> float:
        accept, replies = {"Accept": f"application/json;as={form};v=v1;g=meta.k8s.io"}, []
        took = milliseconds(lambda: replies.append(self.api.get(f"{self.home}?{CACHED}", accept)))
        assert len(replies[0].body[key]) == self.objects
        return took
