"""Runs controllers: the election, the dispatcher that turns the log into jobs, and the Celery workers that do them."""
