"""The `batch` group. These kinds are validated and stored; nothing here runs a job."""

from resources.kinds.batch import cron_jobs, jobs

KINDS = [*cron_jobs.KINDS, *jobs.KINDS]
