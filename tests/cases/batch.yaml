# Jobs and cron jobs.
.paths:
  - &job /apis/batch/v1/namespaces/$ns/jobs/work
  - &status /apis/batch/v1/namespaces/$ns/jobs/work/status
  - &cron /apis/batch/v1/namespaces/$ns/cronjobs/work
.spec: &spec {template: {spec: {restartPolicy: Never, containers: [{name: c, image: "app:1"}]}}}
.steps:
  - &try {post: "/apis/batch/v1/namespaces/$ns/jobs?dryRun=All", body: &work {metadata: {name: work}, spec: *spec}}
  - &add {post: /apis/batch/v1/namespaces/$ns/jobs, body: *work, only: []}
  - &try-cron {post: "/apis/batch/v1/namespaces/$ns/cronjobs?dryRun=All", body: &nightly {metadata: {name: work}, spec: {schedule: "0 3 * * *", jobTemplate: {spec: *spec}}}}
  - &schedule {<<: *try-cron, only: [details.causes.*.field]}
  - &table {headers: {Accept: "application/json;as=Table;v=v1;g=meta.k8s.io"}}
.columns: [&names columnDefinitions.*.name, &types columnDefinitions.*.type, &wide columnDefinitions.*.priority]
.indexed: &indexed {spec.completionMode: Indexed, spec.completions: 5}
.times: [&start "2025-01-01T00:00:00Z", &end "2025-01-01T00:03:20Z"]
.conditions:
  - &complete {type: Complete, status: "True"}
  - &met {type: SuccessCriteriaMet, status: "True"}
  - &failed {type: Failed, status: "True"}
  - &target {type: FailureTarget, status: "True"}

a job's defaults depend on each other:
  - {<<: *try, set: {spec.parallelism: 3}, only: [spec.completions, spec.parallelism]}
  - {<<: *try, set: {spec.completions: 3}, only: [spec.completions, spec.parallelism]}
  - {<<: *try, set: {<<: *indexed, spec.backoffLimitPerIndex: 1, spec.podFailurePolicy.rules: [{action: FailIndex, onPodConditions: [{type: DisruptionTarget}]}]}}
  - {<<: *try, set: {spec.template.metadata.labels: {app: a}}, only: [metadata.labels]}
  - {<<: *try, set: {spec.template.metadata.labels: {app: a}, metadata.labels: {app: a}}, only: [metadata.labels]}
  - {<<: *try, set: {metadata.name: a.b}}

a job's selector is generated unless it is manual:
  - {<<: *try, set: {spec.selector: {matchLabels: {app: a}}, spec.template.metadata.labels: {app: a}}}
  - {<<: *try, set: {spec.template.metadata.labels: {job-name: other, controller-uid: other}}}
  - {<<: *try, set: {spec.manualSelector: true}}
  - {<<: *try, set: {spec.manualSelector: true, spec.selector: {matchLabels: {app: a}}}}
  - {<<: *try, set: {spec.manualSelector: true, spec.selector: {matchExpressions: [{key: app, operator: Near}]}}}
  - {<<: *try, set: {spec.manualSelector: true, spec.selector: {matchLabels: {app: a}}, spec.template.metadata.labels: {app: a}}}

a job's numbers and modes are validated:
  - {<<: *try, set: {spec: {}}}
  - <<: *try
    set: {spec.parallelism: -1, spec.completions: -1, spec.activeDeadlineSeconds: -1, spec.backoffLimit: -1, spec.ttlSecondsAfterFinished: -1,
      spec.maxFailedIndexes: -1, spec.managedBy: me, spec.podReplacementPolicy: Soon, spec.template.spec.restartPolicy: Odd}
  - {<<: *try, set: {spec.completionMode: Odd, spec.backoffLimitPerIndex: 1, spec.managedBy: ""}}
  - {<<: *try, set: {spec.backoffLimitPerIndex: 1, spec.successPolicy: {}, spec.managedBy: example.com/aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa}}
  - {<<: *try, set: {spec.completionMode: Indexed, spec.parallelism: 100001}}
  - {<<: *try, set: {<<: *indexed, spec.backoffLimitPerIndex: 1, spec.maxFailedIndexes: 6, metadata.name: a.b}}
  - {<<: *try, set: {<<: *indexed, spec.completions: 100001, spec.parallelism: 10001, spec.backoffLimitPerIndex: 1}}

a pod failure policy is validated:
  - <<: *try
    set:
      spec.podReplacementPolicy: TerminatingOrFailed
      spec.template.spec.restartPolicy: OnFailure
      spec.podFailurePolicy.rules:
        - {}
        - {action: FailIndex, onExitCodes: {}}
        - {action: Shrug, onExitCodes: {operator: In, containerName: x, values: [3, 0, 3]}}
        - {action: Count, onExitCodes: {operator: Near, values: [0]}, onPodConditions: [{type: "a b", status: Maybe}]}

a success policy is validated:
  - {<<: *try, set: {<<: *indexed, spec.successPolicy: {}}}
  - <<: *try
    set:
      <<: *indexed
      spec.successPolicy.rules: [{}, {succeededCount: -1}, {succeededCount: 6}, {succeededIndexes: "0-1", succeededCount: 3}, {succeededIndexes: "5"},
        {succeededIndexes: "2,1"}, {succeededIndexes: "1-1"}, {succeededIndexes: "1-2-3"}, {succeededIndexes: x, succeededCount: 1}, {succeededIndexes: ""},
        {succeededIndexes: "0,2-4", succeededCount: 4}]

most of a job's spec is fixed:
  - *add
  - {patch: *job, body: {spec: {parallelism: 2, backoffLimit: 1, activeDeadlineSeconds: 5, ttlSecondsAfterFinished: 500}}, only: [metadata.generation]}
  - {patch: *job, body: {spec: {completions: 2, managedBy: example.com/q, podFailurePolicy: {rules: []}, selector: {matchLabels: {job-name: work}}}}}
  - {patch: *job, body: {spec: {completionMode: Indexed, backoffLimitPerIndex: 1, successPolicy: {rules: [{succeededCount: 1}]}}}}
  - {patch: *job, body: {spec: {template: {metadata: {labels: {job-name: null}}}}}}
  - {patch: *job, body: {metadata: {labels: null}}, only: [metadata.labels]}
  - {delete: *job, only: [kind, metadata.finalizers]}

an indexed job's completions change together with its parallelism:
  - {<<: *add, set: *indexed}
  - {patch: *job, body: {spec: {completions: 7}}}
  - {patch: *job, body: {spec: {completions: 7, parallelism: 7}}, only: [spec.completions]}

a suspended job can be placed until it starts:
  - {<<: *add, set: {spec.suspend: true}}
  - patch: *job
    body:
      spec:
        template:
          metadata: {labels: {a: b}, annotations: {a: b}}
          spec:
            nodeSelector: {a: b}
            tolerations: [{operator: Exists}]
            affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: a, operator: Exists}]}]}}}
    only: [metadata.generation]
  - {patch: *job, body: {spec: {template: {spec: {hostname: h}}}}}
  - {patch: *status, body: {status: {startTime: *start}}, only: []}
  - {patch: *job, body: {spec: {template: {spec: {nodeSelector: {a: c}}}}}}

a job's status must be consistent:
  - *add
  - {patch: *status, body: {status: {active: -1, succeeded: -1, failed: -1, terminating: -1, uncountedTerminatedPods: {succeeded: ["", a], failed: [a]}}}}
  - {patch: *status, body: {status: {ready: 1, completedIndexes: "0", failedIndexes: "0", completionTime: *end}}}
  - {patch: *status, body: {status: {conditions: [*complete], active: 1, terminating: 1, uncountedTerminatedPods: {failed: [a]}}}}
  - {patch: *status, body: {status: {conditions: [*failed], startTime: *start}}}
  - {patch: *status, body: {status: {conditions: [*met, *target]}}}
  - {patch: *status, body: {status: {conditions: [*met, *complete], startTime: *end, completionTime: *start}}}

a job's status only moves forward:
  - *add
  - {patch: *status, body: {status: {conditions: [*met, *complete], startTime: *start, completionTime: *end, succeeded: 1, failed: 1}}, only: [status]}
  - {patch: *status, body: {status: {succeeded: 0, failed: 0, startTime: *end, completionTime: "2025-02-01T00:00:00Z"}}}
  - {patch: *status, body: {status: {conditions: null, completionTime: null}}}
  - {get: "/apis/batch/v1/namespaces/$ns/jobs?fieldSelector=status.successful=1", only: [items.*.metadata.name]}
  - {<<: *table, get: *job, only: [*names, *types, *wide, rows.0.cells.1, rows.0.cells.2, rows.0.cells.3, rows.0.cells.5, rows.0.cells.6, rows.0.cells.7]}

the indexes in a job's status are validated:
  - {<<: *add, set: {<<: *indexed, spec.backoffLimitPerIndex: 1}}
  - {patch: *status, body: {status: {completedIndexes: "0-5", failedIndexes: x}}}
  - {patch: *status, body: {status: {completedIndexes: "0-2", failedIndexes: "2,4"}}}
  - {patch: *status, body: {status: {completedIndexes: "0-2", failedIndexes: "3-4"}}, only: [status]}

a job with no completions shows its parallelism:
  - {<<: *add, set: {spec.parallelism: 3}}
  - {patch: *status, body: {status: {conditions: [{type: Suspended, status: "True"}]}}, only: []}
  - {<<: *table, get: *job, only: [rows.0.cells.1, rows.0.cells.2, rows.0.cells.3]}

a cron job gets its defaults, and its template none of a job's:
  - {<<: *try-cron, set: {spec.jobTemplate.spec.podFailurePolicy.rules: [{action: Ignore, onPodConditions: [{type: DisruptionTarget}]}]}}
  - {<<: *try-cron, set: {metadata.name: a.b}}
  - {post: /apis/batch/v1/namespaces/$ns/cronjobs, body: *nightly, set: {spec.timeZone: Europe/Paris}, only: []}
  - {patch: *cron, body: {spec: {suspend: true}}, only: [metadata.generation]}
  - {patch: /apis/batch/v1/namespaces/$ns/cronjobs/work/status, body: {status: {active: [{name: a}]}}, only: [status]}
  - {<<: *table, get: *cron, only: [*names, *types, *wide, rows.0.cells.1, rows.0.cells.2, rows.0.cells.3, rows.0.cells.4, rows.0.cells.5, rows.0.cells.8, rows.0.cells.9]}

a cron job is refused with every fault named:
  - {<<: *try-cron, set: {spec: {}}}
  - <<: *try-cron
    set: {metadata.name: aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa, spec.concurrencyPolicy: Race, spec.startingDeadlineSeconds: -1,
      spec.successfulJobsHistoryLimit: -1, spec.failedJobsHistoryLimit: -1, spec.jobTemplate.spec.selector: {}, spec.jobTemplate.spec.manualSelector: true,
      spec.jobTemplate.spec.completionMode: Indexed}

a schedule has five fields or a descriptor:
  - {<<: *schedule, set: {spec.schedule: " */5  1-3,7/2 ? JAN-mar Sun,6 "}}
  - {<<: *schedule, set: {spec.schedule: "1,,2 *-5 +1 * *"}}
  - {<<: *schedule, set: {spec.schedule: "@midnight"}}
  - {<<: *schedule, set: {spec.schedule: "@every 1h30.5m10ms"}}
  - {<<: *schedule, set: {spec.schedule: "@every 1d"}}
  - {<<: *schedule, set: {spec.schedule: "@reboot"}}
  - {<<: *schedule, set: {spec.schedule: "* * * * * *"}}
  - {<<: *schedule, set: {spec.schedule: "60 * * * *"}}
  - {<<: *schedule, set: {spec.schedule: "* * 0 * *"}}
  - {<<: *schedule, set: {spec.schedule: "* * * * 7"}}
  - {<<: *schedule, set: {spec.schedule: "5-1 * * * *"}}
  - {<<: *schedule, set: {spec.schedule: "1-2-3 * * * *"}}
  - {<<: *schedule, set: {spec.schedule: "*/0 * * * *"}}
  - {<<: *schedule, set: {spec.schedule: "* * L * *"}}
  - {<<: *schedule, set: {spec.schedule: "CRON_TZ=UTC * * * * *"}}

a time zone is one of IANA's:
  - {<<: *schedule, set: {spec.timeZone: UTC}}
  - {<<: *schedule, set: {spec.timeZone: Etc/GMT+5}}
  - {<<: *schedule, set: {spec.timeZone: ""}}
  - {<<: *schedule, set: {spec.timeZone: Local}}
  - {<<: *schedule, set: {spec.timeZone: europe/paris}}
  - {<<: *schedule, set: {spec.timeZone: Europe/../UTC}}
