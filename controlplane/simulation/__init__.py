"""`serve --simulate-nodes`: stand-ins for the kubelets, the scheduler and a volume provisioner. Nothing is run."""

from controlplane.config.options import Config
from controlplane.simulation import kubelet, nodes, scheduler, volumes
from controlplane.workqueue.controller import Controller


def controllers(config: Config) -> list[Controller]:
    # These clear up after an earlier run, so they are needed with no nodes too.
    always = [nodes.CONTROLLER, volumes.RECLAIMER]
    return [*always, scheduler.controller(), kubelet.controller(), volumes.BINDER] if config.simulated_nodes else always
