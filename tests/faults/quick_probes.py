"""An extension that shortens the time between the dispatcher's probes, so that tests need not wait for a minute."""

import os

from controlplane.workqueue import health

health.PERIOD_SECONDS = 1.0
health.SILENT_PERIODS = int(os.environ.get("SILENT_PERIODS", health.SILENT_PERIODS))
CONTROLLERS = []
