"""Job."""

from collections.abc import Iterator
from dataclasses import replace

from resources.kinds import workloads
from resources.kinds.batch.job_spec import default_failure_policy, is_indexed, validate_job_spec
from resources.kinds.batch.job_status import true_conditions, validate_job_status
from resources.kinds.kind import Kind
from resources.kinds.workloads import SELECTOR, SPEC, TEMPLATE, WorkloadStrategy
from resources.machinery import field, meta, syntax
from resources.machinery.meta import Object, dig
from resources.machinery.names import GroupVersionResource
from resources.machinery.validation import METADATA, Errors, validate_immutable, validate_label_selector
from resources.registry.columns import AGE, NAME, Column, human_duration
from resources.registry.options import DeleteOptions, Propagation
from resources.registry.strategy import reads

UID_LABEL = "batch.kubernetes.io/controller-uid"
FIXED_FIELDS = ("selector", "completionMode", "podFailurePolicy", "backoffLimitPerIndex", "managedBy", "successPolicy")
# What a queue may set in the template to place the pods of a job that it holds suspended.
PLACEMENT_FIELDS = (
    ("metadata", "labels"),
    ("metadata", "annotations"),
    ("spec", "nodeSelector"),
    ("spec", "tolerations"),
    ("spec", "schedulingGates"),
    ("spec", "affinity", "nodeAffinity"),
)


class JobStrategy(WorkloadStrategy):
    options = replace(WorkloadStrategy.options, default_propagation=Propagation.ORPHAN)
    selectable_fields = {"status.successful": reads("status.succeeded", "0")}
    spec_defaults = {"parallelism": 1, "completionMode": "NonIndexed", "suspend": False, "manualSelector": False}

    def warnings_on_delete(self, options: DeleteOptions) -> Iterator[str]:
        if not options.propagation_policy and options.orphan_dependents is None:
            yield "a job's pods are kept by default; set propagationPolicy to Background to delete them, or to Orphan"

    def default(self, obj: Object) -> None:
        spec = obj["spec"]
        if "parallelism" not in spec:
            spec.setdefault("completions", 1)
        super().default(obj)
        spec.setdefault("backoffLimit", 2**31 - 1 if "backoffLimitPerIndex" in spec else 6)
        spec.setdefault("podReplacementPolicy", "Failed" if "podFailurePolicy" in spec else "TerminatingOrFailed")
        default_failure_policy(spec)

    def prepare_for_create(self, obj: Object) -> None:
        spec = obj["spec"]
        if not spec["manualSelector"]:
            spec["template"]["metadata"]["labels"] = _generated_labels(obj) | workloads.template_labels(spec)
            spec["selector"] = spec.get("selector") or {}
            spec["selector"].setdefault("matchLabels", {}).setdefault(UID_LABEL, obj["metadata"]["uid"])
        workloads.inherit_template_labels(obj)  # here and not as a default, so as to take the generated ones too

    def prepare_for_update(self, obj: Object, old: Object) -> None:
        workloads.inherit_template_labels(obj)

    def prepare_status(self, obj: Object, old: Object) -> None:
        workloads.inherit_template_labels(obj)

    def validate(self, obj: Object) -> Errors:
        spec, name = obj["spec"], obj["metadata"].get("name", "")
        yield from validate_job_spec(spec, SPEC)
        if "selector" not in spec:
            yield field.required(SELECTOR)
        elif not spec["manualSelector"]:
            yield from _validate_generated_selector(obj)
        yield from validate_label_selector(spec.get("selector"), SELECTOR)
        if workloads.selects(spec.get("selector"), workloads.template_labels(spec)) is False:
            yield workloads.unselected_template(spec)
        last_index = spec.get("completions", 0) - 1
        if is_indexed(spec) and last_index >= 0 and (fault := syntax.dns_label(f"{name}-{last_index}")):
            yield field.invalid(METADATA.child("name"), name, f"with an index added it is a pod's hostname: {fault}")

    def validate_update(self, obj: Object, old: Object) -> Errors:
        spec, old_spec = obj["spec"], old["spec"]
        yield from self.validate(obj)
        for name in FIXED_FIELDS:
            yield from validate_immutable(spec.get(name), old_spec.get(name), SPEC.child(name))
        completions = spec.get("completions")
        if not is_indexed(spec):
            yield from validate_immutable(completions, old_spec.get("completions"), SPEC.child("completions"))
        elif completions not in (None, old_spec.get("completions"), spec["parallelism"]):
            yield field.invalid(SPEC.child("completions"), completions, "can change only to equal parallelism")
        template, old_template = spec["template"], old_spec["template"]
        if old_spec["suspend"] and "startTime" not in old["status"]:
            template, old_template = _without_placement(template), _without_placement(old_template)
        yield from validate_immutable(template, old_template, TEMPLATE)

    def validate_status(self, obj: Object, old: Object) -> Errors:
        return validate_job_status(obj, old)


def _generated_labels(job: Object) -> dict[str, str]:
    name, uid = job["metadata"].get("name", ""), job["metadata"]["uid"]
    return {"batch.kubernetes.io/job-name": name, "job-name": name, UID_LABEL: uid, "controller-uid": uid}


def _validate_generated_selector(job: Object) -> Errors:
    expected, labels = _generated_labels(job), workloads.template_labels(job["spec"])
    for key, value in expected.items():
        path = TEMPLATE.child("metadata", "labels").key(key)
        if key not in labels:
            yield field.required(path, f"must be {field.show(value)}")
        elif labels[key] != value:
            yield field.invalid(path, labels[key], f"must be {field.show(value)}")
    if workloads.selects(job["spec"]["selector"], expected) is False:
        yield field.invalid(SELECTOR, job["spec"]["selector"], "is generated unless manualSelector is true")


def _without_placement(template: Object) -> Object:
    rest: Object = meta.clone(template)
    rest["spec"].setdefault("affinity", {})
    for *parents, name in PLACEMENT_FIELDS:
        dig(rest, *parents).pop(name, None)
    return rest


def _state(job: Object) -> str:
    held = true_conditions(job) - {"Terminating"} | ({"Terminating"} if meta.is_terminating(job) else set())
    states = ("Complete", "Failed", "Terminating", "Suspended", "FailureTarget", "SuccessCriteriaMet")
    return next((state for state in states if state in held), "Running")


def _completions(job: Object) -> str:
    spec = job["spec"]
    wanted = spec.get("completions", f"1 of {spec['parallelism']}" if spec["parallelism"] > 1 else 1)
    return f"{job['status'].get('succeeded', 0)}/{wanted}"


def _duration(job: Object) -> str:
    start, end = job["status"].get("startTime"), job["status"].get("completionTime")
    if not start:
        return ""
    return human_duration(
        ((meta.parse_timestamp(end) if end else meta.now()) - meta.parse_timestamp(start)).total_seconds()
    )


COLUMNS = (
    NAME,
    Column("Status", _state, "How far the job has come."),
    Column("Completions", _completions, "How many of the pods that it needs have succeeded."),
    Column("Duration", _duration, "How long it ran, or has been running."),
    AGE,
    *workloads.template_columns(),
    workloads.selector_column(),
)

KINDS = [Kind(GroupVersionResource("batch", "v1", "jobs"), JobStrategy(), COLUMNS)]
