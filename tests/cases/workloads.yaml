# Deployments, replica sets, stateful sets, daemon sets, controller revisions, replication controllers and leases.
.paths:
  - &deployment /apis/apps/v1/namespaces/$ns/deployments/web
  - &deployment-status /apis/apps/v1/namespaces/$ns/deployments/web/status
  - &replica-set /apis/apps/v1/namespaces/$ns/replicasets/web
  - &stateful-set /apis/apps/v1/namespaces/$ns/statefulsets/web
  - &daemon-set /apis/apps/v1/namespaces/$ns/daemonsets/web
  - &revision /apis/apps/v1/namespaces/$ns/controllerrevisions/web
  - &controller /api/v1/namespaces/$ns/replicationcontrollers/web
.workload: &workload
  metadata: {name: web}
  spec:
    selector: {matchLabels: {app: web}}
    template: &template {metadata: {labels: {app: web}}, spec: {containers: [{name: c, image: "app:1"}, {name: d, image: "log:2"}]}}
.claim: &claim {metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
.steps:
  - &try-deployment {post: "/apis/apps/v1/namespaces/$ns/deployments?dryRun=All", body: *workload}
  - &try-replica-set {post: "/apis/apps/v1/namespaces/$ns/replicasets?dryRun=All", body: *workload}
  - &try-stateful-set {post: "/apis/apps/v1/namespaces/$ns/statefulsets?dryRun=All", body: *workload}
  - &try-daemon-set {post: "/apis/apps/v1/namespaces/$ns/daemonsets?dryRun=All", body: *workload}
  - &try-controller {post: "/api/v1/namespaces/$ns/replicationcontrollers?dryRun=All", body: &plain {metadata: {name: web}, spec: {template: *template}}}
  - &add-deployment {post: /apis/apps/v1/namespaces/$ns/deployments, body: *workload, only: []}
  - &add-replica-set {post: /apis/apps/v1/namespaces/$ns/replicasets, body: *workload, only: []}
  - &add-stateful-set {post: /apis/apps/v1/namespaces/$ns/statefulsets, body: *workload, only: []}
  - &add-daemon-set {post: /apis/apps/v1/namespaces/$ns/daemonsets, body: *workload, only: []}
  - &add-controller {post: /api/v1/namespaces/$ns/replicationcontrollers, body: *plain, only: []}
# The reply to each of these names every column, and holds the cells other than the age.
.table: &table {headers: {Accept: "application/json;as=Table;v=v1;g=meta.k8s.io"}}
.columns: [&names columnDefinitions.*.name, &types columnDefinitions.*.type, &wide columnDefinitions.*.priority]
.faults: &faults
  spec.minReadySeconds: -1
  spec.template.metadata.labels: {app: other}
  spec.template.spec.activeDeadlineSeconds: 5
  spec.template.spec.restartPolicy: OnFailure
  metadata.finalizers: [bare]
.bad-selector: &bad-selector {spec.selector: {matchExpressions: [{key: app, operator: Near}]}}

an empty workload is refused with every fault named:
  - {<<: *try-deployment, set: {spec: {}}}
  - {<<: *try-replica-set, set: {spec: {}}}
  - {<<: *try-stateful-set, set: {spec: {}}}
  - {<<: *try-daemon-set, set: {spec: {}}}
  - {<<: *try-controller, set: {spec: {}}}

the template of a workload must be selected and keep running:
  - {<<: *try-deployment, set: {<<: *faults, spec.replicas: -1, spec.revisionHistoryLimit: -1, spec.progressDeadlineSeconds: -1}}
  - {<<: *try-replica-set, set: {<<: *faults, spec.replicas: -1}}
  - {<<: *try-stateful-set, set: {<<: *faults, spec.replicas: -1, spec.revisionHistoryLimit: -1}}
  - {<<: *try-daemon-set, set: {<<: *faults, spec.revisionHistoryLimit: -1}}
  - {<<: *try-controller, set: {<<: *faults, spec.replicas: -1, spec.selector: {app: web}}}

a selector must be valid and not empty:
  - {<<: *try-deployment, set: {spec.selector: {}}}
  - {<<: *try-replica-set, set: {spec.selector: {}}}
  - {<<: *try-stateful-set, set: {spec.selector: {}}}
  - {<<: *try-daemon-set, set: {spec.selector: {}}}
  - {<<: *try-deployment, set: *bad-selector}
  - {<<: *try-replica-set, set: *bad-selector}
  - {<<: *try-stateful-set, set: *bad-selector}
  - {<<: *try-daemon-set, set: *bad-selector}
  - {<<: *try-deployment, set: {spec.selector: {matchLabels: {app: "not valid"}}}}
  - {<<: *try-deployment, set: {<<: *bad-selector, spec.template.spec.restartPolicy: Never}}
  - {<<: *try-stateful-set, set: {<<: *bad-selector, spec.template.spec.restartPolicy: Never, spec.template.spec.dnsPolicy: Odd}}

a name that cannot be a hostname draws a warning:
  - {<<: *try-deployment, set: {metadata.name: a.b}}
  - {<<: *try-replica-set, set: {metadata.name: a.b}}
  - {<<: *try-stateful-set, set: {metadata.name: a.b}}
  - {<<: *try-daemon-set, set: {metadata.name: a.b}}
  - {<<: *try-controller, set: {metadata.name: a.b}}

warnings about the template return only when the spec changes:
  - {<<: *add-deployment, set: {spec.template.spec.nodeSelector: {beta.kubernetes.io/os: linux}}}
  - {patch: *deployment, body: {metadata: {labels: {a: b}}}}
  - {patch: *deployment, body: {spec: {replicas: 2}}}
  - {patch: /apis/apps/v1/namespaces/$ns/deployments/web/scale, body: {spec: {replicas: 3}}}

a deployment's strategy is validated:
  - {<<: *try-deployment, set: {spec.strategy: {type: Recreate}}, only: [spec.strategy]}
  - {<<: *try-deployment, set: {spec.strategy: {rollingUpdate: {maxSurge: 200%}}}, only: [spec.strategy]}
  - {<<: *try-deployment, set: {spec.strategy: {type: Recreate, rollingUpdate: {}}}}
  - {<<: *try-deployment, set: {spec.strategy: {type: Sideways}, spec.minReadySeconds: 600}}
  - {<<: *try-deployment, set: {spec.strategy.rollingUpdate: {maxSurge: 0, maxUnavailable: 0%}}}
  - {<<: *try-deployment, set: {spec.strategy.rollingUpdate: {maxSurge: -1, maxUnavailable: 101%}}}
  - {<<: *try-deployment, set: {spec.strategy.rollingUpdate: {maxSurge: some, maxUnavailable: 0}}}
  - {<<: *try-deployment, set: {spec.strategy.rollingUpdate: {maxSurge: "2", maxUnavailable: 0}}}

a deployment's status is validated and leaves its labels alone:
  - *add-deployment
  - {patch: *deployment-status, body: {status: {replicas: -1, observedGeneration: -1, unavailableReplicas: -1, collisionCount: -1}}}
  - {patch: *deployment-status, body: {status: {replicas: 2, updatedReplicas: 3, readyReplicas: 1, availableReplicas: 2}}}
  - patch: *deployment-status
    body: {metadata: {labels: {a: b}, annotations: {a: b}}, status: {replicas: 3, updatedReplicas: 2, readyReplicas: 1, terminatingReplicas: 1, collisionCount: 2}}
    only: [metadata, status]
  - {patch: *deployment-status, body: {status: {collisionCount: 1}}}
  - {patch: *deployment-status, body: {status: {collisionCount: null}}}
  - {<<: *table, get: *deployment, only: [*names, *types, *wide, rows.0.cells.1, rows.0.cells.2, rows.0.cells.3, rows.0.cells.5, rows.0.cells.6, rows.0.cells.7]}

a scale is validated:
  - {<<: *add-deployment, set: {spec.selector.matchExpressions: [{key: tier, operator: NotIn, values: [b, a]}]}}
  - {patch: &scale /apis/apps/v1/namespaces/$ns/deployments/web/scale, body: {spec: {replicas: -1}}}
  - {put: *scale, body: {apiVersion: autoscaling/v1, kind: Scale, metadata: {name: web, labels: {"bad key": x}}}}
  - {put: *scale, body: {apiVersion: autoscaling/v1, kind: Scale, metadata: {name: web, labels: {a: b}}, spec: {replicas: 4}, status: {replicas: 9}}}
  - {get: *deployment, only: [metadata, spec.replicas, status]}

a replica set keeps its selector, and its status is validated:
  - *add-replica-set
  - {patch: *replica-set, body: {spec: {selector: {matchLabels: {app: db}}}}}
  - {patch: &replica-set-status /apis/apps/v1/namespaces/$ns/replicasets/web/status, body: {status: {fullyLabeledReplicas: 1, readyReplicas: 1, availableReplicas: 2}}}
  - {patch: *replica-set-status, body: {status: {replicas: 3, readyReplicas: 2, terminatingReplicas: 1}}, only: [status]}
  - {get: "/apis/apps/v1/namespaces/$ns/replicasets?fieldSelector=status.replicas=3", only: [items.*.metadata.name]}
  - {get: /apis/apps/v1/namespaces/$ns/replicasets/web/scale}
  - {<<: *table, get: *replica-set, only: &replica-cells [*names, *types, *wide, rows.0.cells.1, rows.0.cells.2, rows.0.cells.3, rows.0.cells.5, rows.0.cells.6, rows.0.cells.7]}

a stateful set's policies are validated:
  - <<: *try-stateful-set
    set:
      spec.podManagementPolicy: Random
      spec.serviceName: not.a.label
      spec.ordinals: {start: -1}
      spec.persistentVolumeClaimRetentionPolicy: {whenDeleted: Burn, whenScaled: Burn}
      spec.updateStrategy: {type: Sideways}
  - {<<: *try-stateful-set, set: {spec.updateStrategy: {type: OnDelete, rollingUpdate: {}}}}
  - {<<: *try-stateful-set, set: {spec.updateStrategy: {rollingUpdate: {partition: -1}}}}
  - {<<: *try-stateful-set, set: {spec.updateStrategy: {type: RollingUpdate}}, only: [spec.updateStrategy]}
  - {<<: *try-stateful-set, set: {spec.updateStrategy: {rollingUpdate: {maxUnavailable: 2}}}, only: [spec.updateStrategy]}
  - {<<: *try-stateful-set, set: {spec.revisionHistoryLimit: -1, spec.persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}}}

a stateful set's claim templates are defaulted and validated, and can be mounted:
  - {<<: *try-stateful-set, set: {spec.volumeClaimTemplates: [*claim], spec.template.spec.containers.0.volumeMounts: [{name: data, mountPath: /d}]}}
  - {<<: *try-stateful-set, set: {spec.template.spec.containers.0.volumeMounts: [{name: data, mountPath: /d}]}}
  - {<<: *try-stateful-set, set: {spec.volumeClaimTemplates: [{metadata: {name: data}}]}}
  - {<<: *try-stateful-set, set: {spec.volumeClaimTemplates: [{<<: *claim, metadata: {}}]}}
  - {<<: *try-stateful-set, set: {spec.volumeClaimTemplates: [*claim], spec.volumeClaimTemplates.0.spec.resources.requests.storage: 1500m}}
  - {<<: *try-stateful-set, set: {spec.template.spec.hostname: Not Valid}, only: [reason]}
  - {<<: *try-stateful-set, set: {spec.template.spec.containers: [{name: c}]}}

only part of a stateful set's spec can change:
  - {<<: *add-stateful-set, set: {spec.volumeClaimTemplates: [*claim]}}
  - patch: *stateful-set
    body: {spec: {replicas: 3, minReadySeconds: 1, revisionHistoryLimit: 2, ordinals: {start: 1}, updateStrategy: {rollingUpdate: {partition: 1}}, persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}}}
    only: [metadata.generation]
  - {patch: *stateful-set, body: {spec: {podManagementPolicy: Parallel}}}
  - {patch: *stateful-set, body: {spec: {volumeClaimTemplates: null}}}
  - {patch: *stateful-set, body: {spec: {selector: {matchLabels: {app: db}}}}}
  - {patch: /apis/apps/v1/namespaces/$ns/statefulsets/web/status, body: {status: {currentReplicas: 1, updatedReplicas: 1, readyReplicas: -1, collisionCount: -1}}}
  - {<<: *table, get: *stateful-set, only: [*names, *types, *wide, rows.0.cells.1, rows.0.cells.3, rows.0.cells.4]}

a daemon set either surges or takes pods down:
  - {<<: *try-daemon-set, set: {spec.updateStrategy.rollingUpdate: {maxSurge: 1}}}
  - {<<: *try-daemon-set, set: {spec.updateStrategy.rollingUpdate: {maxUnavailable: 0%}}}
  - {<<: *try-daemon-set, set: {spec.updateStrategy.rollingUpdate: {maxUnavailable: 0, maxSurge: 101%}}}
  - {<<: *try-daemon-set, set: {spec.updateStrategy: {type: Sideways}}}
  - {<<: *try-daemon-set, set: {spec.updateStrategy: {type: OnDelete, rollingUpdate: {maxSurge: -1}}}, only: [spec.updateStrategy]}

a daemon set counts the changes to its template:
  - {<<: *try-daemon-set, set: {metadata.annotations: {deprecated.daemonset.template.generation: x}}, only: [reason]}
  - {<<: *add-daemon-set, set: {metadata.annotations: {deprecated.daemonset.template.generation: "7"}}, only: [metadata]}
  - {patch: *daemon-set, body: {metadata: {annotations: null}, spec: {minReadySeconds: 1}}, only: [metadata]}
  - {patch: *daemon-set, body: {spec: {template: {spec: {nodeSelector: {disk: ssd, arch: arm}}}}}, only: [metadata]}
  - {patch: *daemon-set, body: {spec: {selector: {matchLabels: {app: db}}}}}
  - {patch: &daemon-set-status /apis/apps/v1/namespaces/$ns/daemonsets/web/status, body: {status: {numberReady: -1, numberMisscheduled: -1, numberUnavailable: -1}}}
  - {patch: *daemon-set-status, body: {metadata: {annotations: null}, status: {desiredNumberScheduled: 5, currentNumberScheduled: 4, numberReady: 3, updatedNumberScheduled: 2}}, only: [metadata]}
  - {<<: *table, get: *daemon-set, only: [*names, *types, *wide, rows.0.cells.1, rows.0.cells.2, rows.0.cells.3, rows.0.cells.4, rows.0.cells.5, rows.0.cells.6, rows.0.cells.10]}

a controller revision needs data, which is fixed:
  - {post: &revisions /apis/apps/v1/namespaces/$ns/controllerrevisions, body: {metadata: {name: web}, revision: -1}}
  - {post: *revisions, body: {metadata: {name: web}, data: [1]}}
  - {<<: *add-stateful-set, as: owner}
  - post: *revisions
    # Kubernetes compares the data byte by byte, so it is sent without the blanks that a patch would take out.
    body: >-
      {"metadata": {"name": "web", "ownerReferences": [{"apiVersion": "apps/v1", "kind": "StatefulSet", "name": "web",
      "uid": "${owner.metadata.uid}", "controller": true}]}, "data": {"spec":{"a":1}}}
  - {patch: *revision, body: {data: {spec: {a: 2}}}}
  - {patch: *revision, body: {revision: 2}, only: [revision]}
  - {<<: *table, get: *revision, only: [*names, *types, rows.0.cells.1, rows.0.cells.2]}

a replication controller takes its selector and labels from its template:
  - *try-controller
  - *add-controller
  - {patch: *controller, body: {spec: {selector: {app: db}, template: {metadata: {labels: {app: db}}}}}, only: [metadata, spec.selector]}
  - {patch: /api/v1/namespaces/$ns/replicationcontrollers/web/scale, body: {spec: {replicas: 0}}}
  - {patch: &controller-status /api/v1/namespaces/$ns/replicationcontrollers/web/status, body: {status: {fullyLabeledReplicas: 1, availableReplicas: 1}}}
  - {patch: *controller-status, body: {status: {replicas: 2}}, only: [status]}
  - {get: "/api/v1/namespaces/$ns/replicationcontrollers?fieldSelector=status.replicas=2", only: [items.*.metadata.name]}
  - {<<: *table, get: *controller, only: *replica-cells}
  - {delete: *controller, only: [kind, metadata.finalizers]}

a lease is validated and shows its holder:
  - {post: &leases /apis/coordination.k8s.io/v1/namespaces/$ns/leases, body: {metadata: {name: a}, spec: {leaseDurationSeconds: -1, leaseTransitions: -1}}}
  - {post: *leases, body: {metadata: {name: a, finalizers: [bare]}, spec: {holderIdentity: me, strategy: Odd, preferredHolder: you}}}
  - {<<: *table, get: *leases, only: [*names, *types, rows.0.cells.1]}

a budget's table shows its bounds:
  - {post: &budgets /apis/policy/v1/namespaces/$ns/poddisruptionbudgets, body: {metadata: {name: a}, spec: {minAvailable: 0}}, only: []}
  - {post: *budgets, body: {metadata: {name: "B:1"}, spec: {maxUnavailable: 10%}}, only: []}
  - {<<: *table, get: *budgets, only: [*names, *types, rows.*.cells.1, rows.*.cells.2, rows.*.cells.3]}
