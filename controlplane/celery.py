"""The Celery application that runs the controllers. Its broker is Redis if REDIS_URL is set, and otherwise memory."""

import ssl
import sys
from typing import Any

import kombu
from celery import Celery, signals
from django.core.exceptions import ImproperlyConfigured

from controlplane.controllers.preparation import prepare
from controlplane.server import configuration

QUEUE = "controlplane"
REDIS_PATIENCE_SECONDS = 5


class _Connection(kombu.Connection):
    def ensure_connection(self, *args: Any, **options: Any) -> Any:
        """Celery's own pauses between attempts grow to half a minute."""
        pauses: dict[str, Any] = {"interval_start": 0.5, "interval_step": 0.5, "interval_max": 2}
        return super().ensure_connection(*args, **options | pauses)

    def channel(self) -> Any:
        channel: Any = super().channel()
        channel.do_restore = False  # With Redis down, kombu would dump the jobs that it holds into a file.
        return channel


def _broker(url: str) -> dict[str, Any]:
    if not url:
        return {"broker_url": "memory://localhost", "broker_transport": "controlplane.controllers.transport:Transport"}
    return {
        "broker_url": url,
        "broker_use_ssl": url.startswith("rediss:") and {"ssl_cert_reqs": ssl.CERT_REQUIRED},
        "broker_connection_max_retries": None,
        "broker_connection_retry_on_startup": True,
        "broker_channel_error_retry": True,
        "broker_transport_options": {
            "ack_emulation": False,  # The dispatcher sends a lost job again, and much sooner.
            "max_retries": 0,
            "socket_timeout": REDIS_PATIENCE_SECONDS,
            "socket_connect_timeout": REDIS_PATIENCE_SECONDS,
            "socket_keepalive": True,
        },
    }


# Celery's Django fix-up would reopen the database connection for each task, and put the current folder on the path.
app = Celery("controlplane", fixups=[])
app.conf.update(
    **_broker(configuration.redis_url()),
    accept_content=["json"],
    task_default_queue=QUEUE,
    task_ignore_result=True,
    task_publish_retry=False,
    worker_cancel_long_running_tasks_on_connection_loss=False,
    worker_disable_rate_limits=True,
    worker_enable_remote_control=False,
    worker_prefetch_multiplier=0,  # The work queue already bounds the messages in flight.
)
app.amqp.Connection = _Connection
app.set_default()  # The "current" application is only that of the thread which made it.


@signals.celeryd_init.connect
def _prepare_plain_worker(**_: object) -> None:
    """For `celery -A controlplane worker`, before it forks."""
    try:
        prepare()
    except ImproperlyConfigured as error:
        sys.exit(f"error: {error}")  # Celery would log any ordinary exception, and carry on.


@signals.setup_logging.connect
def _keep_logging(**_: object) -> None:
    """With a receiver here, Celery leaves the logging as the settings made it."""
