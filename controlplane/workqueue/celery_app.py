"""The Celery application that runs the controllers. Its broker is Redis if REDIS_URL is set, and otherwise memory.

It may share a process with another project's application. So it ignores Celery's environment variables, never becomes
the current or the default application, and leaves the logging alone.
"""

import logging
import uuid
from typing import Any

import kombu
from celery import Celery
from celery.app.log import Logging
from celery.app.utils import Settings
from celery.loaders.app import AppLoader

QUEUE = "controlplane"


class _Connection(kombu.Connection):
    def ensure_connection(self, *args: Any, **options: Any) -> Any:
        """Celery's own pauses between attempts grow to half a minute."""
        pauses: dict[str, Any] = {"interval_start": 0.5, "interval_step": 0.5, "interval_max": 2}
        return super().ensure_connection(*args, **options | pauses)

    def channel(self) -> Any:
        channel: Any = super().channel()
        channel.do_restore = False  # With Redis down, kombu would dump the jobs that it holds into a file.
        return channel


class _Settings(Settings):
    """Celery's own class prefers the environment for these four."""

    broker_url = broker_read_url = broker_write_url = property(lambda self: self["broker_url"])
    result_backend = property(lambda self: None)


class _Loader(AppLoader):
    def read_configuration(self, env: str = "") -> Any:
        """Celery's own loader imports the module that CELERY_CONFIG_MODULE names."""

    def import_default_modules(self) -> Any:
        """It would send a signal at which a project's own application runs Django's checks and imports its tasks."""


class _Logging(Logging):
    def setup(self, *args: Any, **options: Any) -> Any:
        """The logging stays as Django's settings made it."""


class _Application(Celery):
    def on_init(self) -> None:
        object.__setattr__(self.conf, "__class__", _Settings)  # Celery has no option for this class.


def _broker(url: str) -> dict[str, Any]:
    if not url:
        return {
            "broker_url": "memory://localhost",
            "broker_transport": "controlplane.workqueue.memory_transport:Transport",
            # The memory transport's queues belong to the process, which may hold several control planes.
            "task_default_queue": (queue := f"{QUEUE}-{uuid.uuid4().hex}"),
            "broker_transport_options": {"queue": queue},
        }
    from controlplane.config import redis_url

    return {
        "task_default_queue": QUEUE,
        "broker_url": redis_url.shown(url),  # only for Celery's messages
        "broker_transport": "controlplane.workqueue.redis_transport:Transport",
        "broker_connection_max_retries": None,
        "broker_connection_retry_on_startup": True,
        "broker_channel_error_retry": True,
        "broker_transport_options": {
            "ack_emulation": False,  # The dispatcher sends a lost job again, and much sooner.
            "max_retries": 0,
            "secret_url": url,  # `celery report` hides a setting with such a name.
        },
    }


def _is_not_about_our_task(record: logging.LogRecord) -> bool:
    """Celery logs two lines for each task, which would flood a project that logs at the level INFO."""
    return record.levelno > logging.INFO or not getattr(record, "data", {}).get("name", "").startswith("controlplane.")


def new_app(redis_url: str) -> Celery:
    # Celery's Django fix-up would reopen the database connection for each task, and put the current folder on the path.
    app = _Application("controlplane", loader=_Loader, log=_Logging, fixups=[], set_as_current=False)
    app.conf.update(
        **_broker(redis_url),
        accept_content=["json"],
        task_ignore_result=True,
        task_publish_retry=False,
        worker_cancel_long_running_tasks_on_connection_loss=False,
        worker_disable_rate_limits=True,
        worker_enable_remote_control=False,
        worker_prefetch_multiplier=0,  # The work queue already bounds the messages in flight.
    )
    app.amqp.Connection = _Connection
    for name in ("celery.app.trace", "celery.worker.strategy"):
        logging.getLogger(name).addFilter(_is_not_about_our_task)
    return app
