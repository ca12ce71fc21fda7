"""Controllers, and the runtime that runs them as Celery tasks."""
