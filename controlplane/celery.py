"""The Celery application that runs the controllers."""

from celery import Celery

# Celery's Django fix-up would reopen the database connection for each task, and put the current folder on the path.
app = Celery("controlplane", fixups=[], include=["controlplane.controllers.tasks"])
app.conf.update(
    broker_url="memory://localhost",
    broker_transport="controlplane.controllers.transport:Transport",
    task_ignore_result=True,
    worker_disable_rate_limits=True,
    worker_enable_remote_control=False,
    worker_prefetch_multiplier=0,  # The work queue already bounds the messages in flight.
)
app.set_default()  # The "current" application is only that of the thread which made it.
