"""Keeps a config map in step with each widget. Set KUBECONFIG, and `kopf run --standalone -A widget_operator.py`."""

import os

import kopf
import lightkube
from lightkube.resources.core_v1 import ConfigMap


@kopf.on.login()
def login(**arguments):
    # Left to itself, kopf may prefer a pod's service account, or the KUBECONFIG that was set when it was imported.
    return kopf.login_with_kubeconfig(**arguments)


@kopf.on.create("widgets.example.com")
@kopf.on.update("widgets.example.com")
def write_config_map(name, spec, **_):
    child = {"metadata": {"name": name}, "data": {"size": str(spec["size"])}}
    kopf.adopt(child)  # The garbage collector deletes it with its widget.
    config = lightkube.KubeConfig.from_file(os.environ["KUBECONFIG"])
    lightkube.Client(config, field_manager="widget-operator").apply(ConfigMap.from_dict(child))
