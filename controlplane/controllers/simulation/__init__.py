"""`serve --simulate-nodes`: stand-ins for the kubelets, the scheduler and a volume provisioner. Nothing is run."""

from django.conf import settings

from controlplane.controllers.simulation import kubelet, nodes, scheduler, volumes

# These clear up after an earlier run, so they are needed with no nodes too.
CONTROLLERS = [nodes.CONTROLLER, volumes.RECLAIMER]
if settings.SIMULATED_NODES:
    CONTROLLERS += [scheduler.CONTROLLER, kubelet.CONTROLLER, volumes.BINDER]
