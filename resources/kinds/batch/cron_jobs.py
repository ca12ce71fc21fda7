"""CronJob."""

from resources.kinds import workloads
from resources.kinds.batch.job_spec import default_failure_policy, validate_job_spec
from resources.kinds.batch.schedule import check_schedule, check_time_zone
from resources.kinds.cells import length_at, value_at
from resources.kinds.kind import Kind
from resources.kinds.workloads import SPEC, WorkloadStrategy
from resources.machinery import field
from resources.machinery.meta import Object
from resources.machinery.names import GroupVersionResource
from resources.machinery.validation import METADATA, Errors, validate_one_of, validate_syntax
from resources.registry.columns import AGE, NAME, Column, since

JOB_SPEC = SPEC.child("jobTemplate", "spec")
LONGEST_NAME = 52  # its jobs add 11 characters, and their names must fit in a label


class CronJobStrategy(WorkloadStrategy):
    spec_defaults = {
        "concurrencyPolicy": "Allow",
        "suspend": False,
        "successfulJobsHistoryLimit": 3,
        "failedJobsHistoryLimit": 1,
    }
    template_path = JOB_SPEC.child("template")

    def default(self, obj: Object) -> None:
        super().default(obj)
        default_failure_policy(obj["spec"]["jobTemplate"]["spec"])

    def validate(self, obj: Object) -> Errors:
        spec, job = obj["spec"], obj["spec"]["jobTemplate"]["spec"]
        if len(name := obj["metadata"].get("name", "")) > LONGEST_NAME:
            yield field.invalid(METADATA.child("name"), name, f"must be no more than {LONGEST_NAME} characters")
        if spec["schedule"]:
            yield from validate_syntax(check_schedule, spec["schedule"], SPEC.child("schedule"))
        else:
            yield field.required(SPEC.child("schedule"))
        if "timeZone" in spec:
            yield from validate_syntax(check_time_zone, spec["timeZone"], SPEC.child("timeZone"))
        policies = ("Allow", "Forbid", "Replace")
        yield from validate_one_of(spec["concurrencyPolicy"], policies, SPEC.child("concurrencyPolicy"))
        counts = ("startingDeadlineSeconds", "successfulJobsHistoryLimit", "failedJobsHistoryLimit")
        yield from workloads.validate_counts(spec, counts, SPEC)
        yield from validate_job_spec(job, JOB_SPEC)
        if "selector" in job:
            yield field.invalid(JOB_SPEC.child("selector"), job["selector"], "is generated for each job")
        yield from validate_one_of(job.get("manualSelector", False), (False,), JOB_SPEC.child("manualSelector"))


def _last_schedule(obj: Object) -> str:
    return since(moment) if (moment := obj["status"].get("lastScheduleTime")) else "<none>"


COLUMNS = (
    NAME,
    Column("Schedule", value_at("spec.schedule"), "When it runs, as cron writes it."),
    Column("Timezone", value_at("spec.timeZone", "<none>"), "The time zone of the schedule."),
    # Kubernetes declares a boolean and fills it with text.
    Column("Suspend", lambda obj: "True" if obj["spec"]["suspend"] else "False", "Whether it is paused.", "boolean"),
    Column("Active", length_at("status.active"), "How many of its jobs are running.", "integer"),
    Column("Last Schedule", _last_schedule, "How long ago it last made a job."),
    AGE,
    *workloads.template_columns(CronJobStrategy.template_path),
    workloads.selector_column(JOB_SPEC.child("selector")),
)

KINDS = [Kind(GroupVersionResource("batch", "v1", "cronjobs"), CronJobStrategy(), COLUMNS)]
