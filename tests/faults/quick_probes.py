"""An extension that shortens the time between the dispatcher's probes, so that tests need not wait for a minute."""

from controlplane.workqueue import health

health.PERIOD_SECONDS = 1.0
CONTROLLERS = []
