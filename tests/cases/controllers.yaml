# Corners of claim protection, garbage collection, namespace deletion and the status of disruption budgets.
.paths:
  - &maps /api/v1/namespaces/$ns/configmaps
  - &owner /api/v1/namespaces/$ns/configmaps/owner
  - &child /api/v1/namespaces/$ns/configmaps/child
  - &claims /api/v1/namespaces/$ns/persistentvolumeclaims
  - &scratch /api/v1/namespaces/$ns/persistentvolumeclaims/a-scratch
  - &pods /api/v1/namespaces/$ns/pods
  - &pod-a /api/v1/namespaces/$ns/pods/a
  - &budgets /apis/policy/v1/namespaces/$ns/poddisruptionbudgets
  - &web /apis/policy/v1/namespaces/$ns/poddisruptionbudgets/web
  - &namespace /api/v1/namespaces/$ns
.bodies:
  - &containers [{name: c, image: i}]
  - &pod {metadata: {name: a, labels: {app: web}}, spec: {nodeName: n1, containers: *containers}}
  - &storage {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
  - &template {metadata: {labels: {app: web}}, spec: {containers: *containers}}
  - &workload {metadata: {name: owner}, spec: {selector: {matchLabels: {app: web}}, template: *template}}
  - &to-owner {apiVersion: "${owner.apiVersion}", kind: "${owner.kind}", name: "${owner.metadata.name}", uid: "${owner.metadata.uid}"}
  - &to-other {apiVersion: v1, kind: ConfigMap, name: other, uid: "${other.metadata.uid}"}
  - &to-child {apiVersion: v1, kind: ConfigMap, name: child, uid: "${child.metadata.uid}"}
  - &to-nothing {apiVersion: v1, kind: ConfigMap, name: nothing, uid: absent-$ns}
  - &blocks-owner {<<: *to-owner, blockOwnerDeletion: true}
  - &owned [{<<: *blocks-owner, controller: true}]
  - &state [metadata.finalizers, metadata.deletionTimestamp]
  - &conditions [status.conditions.*.type, status.conditions.*.status, status.conditions.*.reason]
.steps:
  - &settle {sleep: 0.5}
  - &gone {until: {code: 404}, only: []}
  - &add {post: *maps, body: {}, only: []}
  - &add-owner {<<: *add, set: {metadata.name: owner}, as: owner}
  - &add-other {<<: *add, set: {metadata.name: other}, as: other}
  - &foreground {delete: *owner, body: {propagationPolicy: Foreground}, only: *state}
  - &release-child {patch: *child, body: {metadata: {finalizers: null}}, only: []}
  - &a {post: *pods, body: *pod, only: []}
  - &b {<<: *a, set: {metadata.name: b}}
  - &owned-a {<<: *a, set: {metadata.ownerReferences: *owned}}
  - &owned-b {<<: *a, set: {metadata.name: b, metadata.ownerReferences: *owned}}
  - &a-ready {patch: /api/v1/namespaces/$ns/pods/a/status, body: {status: {phase: Running, conditions: [{type: Ready, status: "True"}]}}, only: []}
  - &b-ready {<<: *a-ready, patch: /api/v1/namespaces/$ns/pods/b/status}
  - &remove-a {delete: "/api/v1/namespaces/$ns/pods/a?gracePeriodSeconds=0", only: []}
  - &ephemeral-pod {<<: *a, set: {spec.volumes: [{name: scratch, ephemeral: {volumeClaimTemplate: {spec: *storage}}}]}, as: owner}
  - &ephemeral-claim {post: *claims, body: {metadata: {name: a-scratch, ownerReferences: *owned}, spec: *storage}, only: []}
  - &replicaset {post: /apis/apps/v1/namespaces/$ns/replicasets, body: *workload, as: owner, only: []}
  - &protect {post: *budgets, body: {metadata: {name: web}, spec: {selector: {matchLabels: {app: web}}}}, only: []}
  - &status {get: *web, only: [status]}

a pod holds the ephemeral claim that it controls:
  - *ephemeral-pod
  - *ephemeral-claim
  - {delete: *scratch, only: *state}
  - *settle
  - {get: *scratch, only: *state}
  - *remove-a
  - {<<: *gone, get: *scratch}

a claim that only shares the name of an ephemeral one is not held:
  - *ephemeral-pod
  - {<<: *ephemeral-claim, set: {metadata.ownerReferences: []}}
  - {delete: *scratch, only: *state}
  - {<<: *gone, get: *scratch}

a foreground delete of a pod takes its ephemeral claim:
  - *ephemeral-pod
  - *ephemeral-claim
  - *settle
  - {delete: *pod-a, body: {propagationPolicy: Foreground, gracePeriodSeconds: 0}, only: *state}
  - {<<: *gone, get: *scratch}
  - {<<: *gone, get: *pod-a}

the volume controller puts a dropped finalizer back:
  - {post: /api/v1/persistentvolumes, body: {metadata: {name: $ns}, spec: {accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, hostPath: {path: /d}}}, only: []}
  - {patch: /api/v1/persistentvolumes/$ns, body: {metadata: {finalizers: null}}, only: *state}
  - {get: /api/v1/persistentvolumes/$ns, until: {metadata.finalizers: [kubernetes.io/pv-protection]}, only: *state}
  - {delete: /api/v1/persistentvolumes/$ns, only: []}

a reference to an absent owner is dropped while another owner lives:
  - *add-owner
  - {<<: *add, set: {metadata: {name: child, ownerReferences: [*to-nothing, *to-owner]}}}
  - {get: *child, until: {metadata.ownerReferences.0.name: owner}}

a reference added by an update is followed:
  - {<<: *add, set: {metadata.name: child}}
  - {patch: *child, body: {metadata: {ownerReferences: [*to-nothing]}}, only: []}
  - {<<: *gone, get: *child}

one owner of an unknown kind keeps a dependent as it is:
  - {<<: *add, set: {metadata: {name: child, ownerReferences: [*to-nothing, {apiVersion: none.example.com/v1, kind: Gadget, name: g, uid: gadget-$ns}]}}}
  - *settle
  - {get: *child, only: [metadata.ownerReferences.*.name]}
  - {delete: *child, only: []}

an owner held by a finalizer keeps its dependents:
  - {<<: *add-owner, set: {metadata: {name: owner, finalizers: [example.com/hold]}}}
  - {<<: *add, set: {metadata: {name: child, ownerReferences: [*to-owner]}}}
  - {delete: *owner, only: *state}
  - *settle
  - {get: *child, only: *state}
  - {<<: *release-child, patch: *owner}
  - {<<: *gone, get: *child}

a foreground delete lets go of a dependent that has another owner:
  - *add-owner
  - *add-other
  - {<<: *add, set: {metadata: {name: child, ownerReferences: [*blocks-owner, *to-other]}}}
  - *settle
  - *foreground
  - {<<: *gone, get: *owner}
  - {get: *child}

unblocking a reference ends a foreground delete:
  - *add-owner
  - {<<: *add, set: {metadata: {name: child, finalizers: [example.com/hold], ownerReferences: [*blocks-owner]}}}
  - *settle
  - *foreground
  - {get: *child, until: {metadata.deletionGracePeriodSeconds: 0}, only: *state}
  - {patch: *child, body: {metadata: {ownerReferences: [*to-owner]}}, only: []}
  - {<<: *gone, get: *owner}
  - *release-child

a dependent created during a foreground delete is collected:
  - *add-owner
  - {<<: *add, set: {metadata: {name: child, finalizers: [example.com/hold], ownerReferences: [*blocks-owner]}}}
  - *settle
  - *foreground
  - {<<: *add, set: {metadata: {name: late, ownerReferences: [*blocks-owner]}}}
  - {<<: *gone, get: /api/v1/namespaces/$ns/configmaps/late}
  - {get: *owner, only: *state}
  - *release-child

a collected dependent with the orphan finalizer orphans its own dependents:
  - *add-owner
  - {<<: *add, set: {metadata: {name: child, finalizers: [orphan], ownerReferences: [*to-owner]}}, as: child}
  - {<<: *add, set: {metadata: {name: leaf, ownerReferences: [*to-child]}}}
  - *settle
  - {delete: *owner, only: []}
  - {<<: *gone, get: *child}
  - {get: /api/v1/namespaces/$ns/configmaps/leaf}

a collected Job takes its pods with it, though a Job orphans by default:
  - *add-owner
  - post: /apis/batch/v1/namespaces/$ns/jobs
    body: {metadata: {name: job, ownerReferences: [*to-owner]}, spec: {template: {spec: {restartPolicy: Never, containers: *containers}}}}
    as: owner
    only: []
  - {<<: *owned-a, set: {metadata.ownerReferences: *owned, spec.nodeName: ""}}
  - *settle
  - {delete: *owner, only: []}
  - {<<: *gone, get: *pod-a}

an orphan delete also frees a dependent that is terminating:
  - *add-owner
  - {<<: *add, set: {metadata: {name: child, finalizers: [example.com/hold], ownerReferences: [*to-owner]}}}
  - {delete: *child, only: []}
  - *settle
  - {delete: *owner, body: {propagationPolicy: Orphan}, only: *state}
  - {<<: *gone, get: *owner}
  - {get: *child, only: [metadata.ownerReferences]}
  - *release-child

a namespace that waits for a pod reports its conditions:
  - *a
  - {delete: *namespace, only: []}
  - {get: *namespace, until: {status.conditions.0.status: "False"}, only: *conditions}
  - *remove-a

an emptied namespace that is still held reports that nothing remains:
  - {post: /api/v1/namespaces, body: {metadata: {name: $ns-b, finalizers: [example.com/hold]}}, only: []}
  - {<<: *add-owner, post: /api/v1/namespaces/$ns-b/configmaps}
  - {delete: /api/v1/namespaces/$ns-b, only: []}
  - {get: /api/v1/namespaces/$ns-b, until: {spec: {}}, only: *conditions}
  - {<<: *release-child, patch: /api/v1/namespaces/$ns-b}
  - {<<: *gone, get: /api/v1/namespaces/$ns-b}

a missing namespace is reported before an invalid object:
  - {post: /api/v1/namespaces/$ns-none/configmaps, body: {metadata: {name: Not_A_Name}}}

a budget counts the ready pods that match, and follows its spec:
  - {<<: *protect, set: {spec.minAvailable: 1}}
  - {<<: *status, until: {status.observedGeneration: 1}}
  - *a
  - *a-ready
  - *b
  - *b-ready
  - {<<: *a, set: {metadata: {name: other, labels: {app: db}}}}
  - {<<: *status, until: {status.currentHealthy: 2}}
  - {delete: *pod-a, only: []}
  - {<<: *status, until: {status.currentHealthy: 1}}
  - {patch: *web, body: {spec: {minAvailable: 0}}, only: []}
  - {<<: *status, until: {status.observedGeneration: 2}}
  - *remove-a
  - {<<: *status, until: {status.expectedPods: 1}}

a budget's selector may be made of expressions:
  - *a
  - {<<: *a, set: {metadata: {name: b, labels: {app: db}}}}
  - {<<: *a, set: {metadata: {name: c}}}
  - {<<: *protect, set: {spec: {minAvailable: 1, selector: {matchExpressions: [{key: app, operator: NotIn, values: [db]}]}}}}
  - {<<: *status, until: {status.expectedPods: 2}}

a budget with an empty selector counts every pod, and one with none counts no pod:
  - *a
  - *a-ready
  - {<<: *protect, set: {spec: {selector: {}, minAvailable: 0}}}
  - {<<: *status, until: {status.currentHealthy: 1}}
  - {patch: *web, body: {spec: {selector: null}}, only: []}
  - {<<: *status, until: {status.observedGeneration: 2}}

a budget with no bound expects no pods:
  - *a
  - *a-ready
  - *protect
  - {<<: *status, until: {status.currentHealthy: 1}}

a percentage rounds up from the scale of the owner:
  - {<<: *replicaset, set: {spec.replicas: 7}}
  - *owned-a
  - *a-ready
  - *owned-b
  - *b-ready
  - {<<: *protect, set: {spec.minAvailable: 1%}}
  - {<<: *status, until: {status.currentHealthy: 2}}
  - {patch: *web, body: {spec: {minAvailable: null, maxUnavailable: 72%}}, only: []}
  - {<<: *status, until: {status.observedGeneration: 2}}
  - {patch: *web, body: {spec: {maxUnavailable: 9}}, only: []}
  - {<<: *status, until: {status.observedGeneration: 3}}

a Deployment is counted once for all its ReplicaSets:
  - {post: /apis/apps/v1/namespaces/$ns/deployments, body: *workload, set: {spec.replicas: 5}, as: owner, only: []}
  - {<<: *replicaset, set: {metadata: {name: second, ownerReferences: *owned}}, as: second}
  - {<<: *replicaset, set: {metadata.ownerReferences: *owned}}
  - *owned-a
  - {<<: *a, set: {metadata.name: b, metadata.ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: second, uid: "${second.metadata.uid}", controller: true}]}}
  - *a-ready
  - *b-ready
  - {<<: *protect, set: {spec.maxUnavailable: 4}}
  - {<<: *status, until: {status.currentHealthy: 2, status.expectedPods: 5}}

the scales of several owners add up, and a pod with none adds nothing:
  - {<<: *replicaset, set: {spec.replicas: 2}}
  - *owned-a
  - {post: /api/v1/namespaces/$ns/replicationcontrollers, body: {metadata: {name: owner}, spec: {replicas: 3, template: *template}}, as: owner, only: []}
  - *owned-b
  - {<<: *a, set: {metadata.name: c}}
  - *a-ready
  - {<<: *protect, set: {spec.maxUnavailable: 1}}
  - {<<: *status, until: {status.currentHealthy: 1, status.expectedPods: 5}}

a budget whose pods have an owner with no scale fails safe:
  - *add-owner
  - *owned-a
  - *a-ready
  - {<<: *protect, set: {spec.maxUnavailable: 1}}
  - {<<: *status, until: {status.conditions.0.reason: SyncFailed}}
  - {patch: *web, body: {spec: {maxUnavailable: null, minAvailable: 0}}, only: []}
  - {<<: *status, until: {status.observedGeneration: 2}}
  - {patch: *web, body: {spec: {minAvailable: 10%}}, only: []}
  - {<<: *status, until: {status.conditions.0.reason: SyncFailed}}

a pod listed as disrupted is not healthy, and an expired or absent one is dropped:
  - *a
  - *a-ready
  - *b
  - *b-ready
  - {<<: *protect, set: {spec.minAvailable: 1}}
  - {<<: *status, until: {status.currentHealthy: 2}}
  - patch: /apis/policy/v1/namespaces/$ns/poddisruptionbudgets/web/status
    body: {status: {disruptedPods: {a: "2100-01-01T00:00:00Z", b: "2020-01-01T00:00:00Z", absent: "2100-01-01T00:00:00Z"}}}
    only: []
  - {<<: *status, until: {status.currentHealthy: 1}}
  - {delete: *pod-a, only: []}
  - {<<: *status, until: {status.disruptedPods: null}}
