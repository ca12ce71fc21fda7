"""Stand-ins for the kubelets, the scheduler, a volume provisioner and the workload controllers. Nothing is run."""

from controlplane.config.options import Config
from controlplane.simulation import kubelet, nodes, scheduler, volumes
from controlplane.workqueue.controller import Controller


def controllers(config: Config) -> list[Controller]:
    # These clear up after an earlier run, so they are needed with no nodes too.
    found = [nodes.CONTROLLER, volumes.RECLAIMER]
    if config.simulated_nodes:
        found += [scheduler.controller(), kubelet.controller(), volumes.BINDER]
    if config.simulate_workloads:
        from controlplane.simulation import workloads

        found += workloads.controllers()
    return found
