"""Creates the objects, and gives some of them a history. The server must simulate workloads."""

from pathlib import Path

import yaml

from controlplane.testing.handle import ControlPlane

_FOLDER = Path(__file__).parent


def fill(kubeconfig: Path) -> None:
    server = ControlPlane(kubeconfig)
    for wanted in yaml.safe_load_all((_FOLDER / "objects.yaml").read_bytes()):
        server.client.create(wanted)
    server.settle()  # The claim is held only once its pod is on a node.
    server.client.patch("example.com/v1", "Database", "orders", {"spec": {"replicas": 3}}, namespace="shop")
    server.client.patch("v1", "ConfigMap", "web-settings", {"data": {"FREE_SHIPPING_FROM": "35"}}, namespace="shop")
    server.client.delete("v1", "ConfigMap", "summer-sale", namespace="shop")
    server.client.delete("v1", "PersistentVolumeClaim", "report-data", namespace="analytics")
    server.settle()
