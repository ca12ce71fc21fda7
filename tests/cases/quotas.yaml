# ResourceQuota: its validation, what each kind of object uses, and scopes.
.bodies:
  - &quota {apiVersion: v1, kind: ResourceQuota, metadata: {name: q}}
  - &pod {apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: c, image: i}]}}
  - &service {apiVersion: v1, kind: Service, metadata: {name: a}, spec: {ports: [{name: a, port: 80}, {name: b, port: 81}]}}
  - &claim {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: a}, spec: {accessModes: [ReadWriteOnce], storageClassName: gold, resources: {requests: {storage: 1Gi}}}}
.steps:
  - &try {post: "/api/v1/namespaces/$ns/resourcequotas?dryRun=All", body: *quota}
  - &limit {post: /api/v1/namespaces/$ns/resourcequotas, body: *quota, only: []}
  - &usage {get: /api/v1/namespaces/$ns/resourcequotas/q, only: [status]}
  - &add-pod {post: /api/v1/namespaces/$ns/pods, body: *pod, only: [reason]}
  - &add-service {post: /api/v1/namespaces/$ns/services, body: *service, only: [reason]}
  - &add-claim {post: /api/v1/namespaces/$ns/persistentvolumeclaims, body: *claim, only: [reason]}
  # Kubernetes enforces a quota from a cache, a moment after its status is written.
  - &settle {sleep: 0.1}

names and amounts are validated and rounded:
  - {<<: *try, set: {spec.hard: {cpu: 100u, hugepages-2Mi: 4Mi, example.com/x: 1, requests.storage: 1Gi}}}
  - {<<: *try, set: {spec.hard: {storage: 1}}}
  - {<<: *try, set: {spec.hard: {"a b": 1}}}
  - {<<: *try, set: {spec.hard: {count/pods: 500m}}}
  - {<<: *try, set: {spec.hard: {limits.hugepages-2Mi: 1}}}
  - {<<: *try, set: {spec.hard: {requests.cpu: 2, limits.cpu: 1}}}
  - {<<: *try, set: {spec.hard: {memory: 2, limits.memory: 1}}}
  - *try

scopes are validated:
  - {<<: *try, set: {spec: {scopes: [Odd]}}}
  - {<<: *try, set: {spec: {scopes: [BestEffort], hard: {cpu: 1, memory: 1}}}}
  - {<<: *try, set: {spec: {scopes: [Terminating], hard: {secrets: 1}}}}
  - {<<: *try, set: {spec: {scopes: [Terminating], hard: {count/secrets: 1}}}}
  - {<<: *try, set: {spec: {scopes: [PriorityClass], hard: {ephemeral-storage: 1}}}}
  - {<<: *try, set: {spec: {scopes: [VolumeAttributesClass], hard: {pods: 1}}}}
  - {<<: *try, set: {spec: {scopes: [VolumeAttributesClass], hard: {requests.storage: 1}}}}
  - {<<: *try, set: {spec.scopeSelector.matchExpressions: [{}]}}
  - {<<: *try, set: {spec.scopeSelector.matchExpressions: [{scopeName: BestEffort, operator: In}]}}
  - {<<: *try, set: {spec.scopeSelector.matchExpressions: [{scopeName: PriorityClass, operator: Exists, values: [a]}]}}
  - {<<: *try, set: {spec.scopeSelector.matchExpressions: [{scopeName: Terminating, operator: Exists}, {scopeName: NotTerminating, operator: Exists}]}}
  - {<<: *try, set: {spec.hard: {secrets: 1}, spec.scopeSelector.matchExpressions: [{scopeName: PriorityClass, operator: Exists}]}}

scopes are immutable and the status is validated:
  - {<<: *limit, set: {spec: {hard: {pods: 1}, scopes: [BestEffort]}}}
  - {patch: /api/v1/namespaces/$ns/resourcequotas/q, body: {spec: {scopes: [Terminating]}}}
  - {patch: /api/v1/namespaces/$ns/resourcequotas/q, body: {spec: {scopeSelector: {matchExpressions: [{scopeName: Terminating, operator: Exists}]}}}, only: [spec]}
  - {patch: /api/v1/namespaces/$ns/resourcequotas/q/status, body: {status: {used: {pods: -1}, hard: {odd: 1}}}}

only what can be counted has a usage:
  - {<<: *limit, set: {spec.hard: {resourcequotas: 2, count/deployments.apps: 1, count/nodes: 1, count/odd.example.com: 1, count/events: 1, example.com/x: 1, limits.example.com/x: 1, requests.example.com/x: 1}}}
  - {<<: *usage, until: {status.used.resourcequotas: "1"}}
  - *settle
  - {post: /api/v1/namespaces/$ns/events, body: {metadata: {name: e}, involvedObject: {namespace: $ns}}, only: [reason]}

a pod is charged for its peak, with sidecars and extended resources:
  - {<<: *limit, set: {spec.hard: {cpu: 2, limits.cpu: 4, requests.example.com/gpu: 1, hugepages-2Mi: 8Mi, ephemeral-storage: 1Gi}}}
  - {<<: *usage, until: {status.used.cpu: "0"}}
  - *settle
  - {<<: *add-pod, set: {spec.containers.0.resources.limits: {cpu: 1}, spec.initContainers: [{name: i, image: i}]}, says: must specify}
  - <<: *add-pod
    set:
      spec.containers.0.resources.limits: {cpu: 200m, example.com/gpu: 1, hugepages-2Mi: 4Mi, ephemeral-storage: 1Mi}
      spec.initContainers:
        - {name: s, image: i, restartPolicy: Always, resources: {requests: {cpu: 100m}, limits: {cpu: 300m}}}
        - {name: i, image: i, resources: {limits: {cpu: 1}}}
  - *usage
  - {<<: *add-pod, set: {metadata.name: b, spec.containers.0.resources.limits: {cpu: 1m, example.com/gpu: 1}}, says: exceeded quota}
  - {<<: *add-pod, set: {metadata.name: c, spec.resources.limits: {cpu: 500m}}}
  - *usage

a resize is charged:
  - {<<: *limit, set: {spec.hard: {cpu: 1}}}
  - {<<: *usage, until: {status.used.cpu: "0"}}
  - *settle
  - {<<: *add-pod, set: {spec.containers.0.resources.requests: {cpu: 500m}}}
  - &resize {patch: /api/v1/namespaces/$ns/pods/a/resize, type: application/strategic-merge-patch+json, body: {spec: {containers: [{name: c, resources: {requests: {cpu: 2}}}]}}, only: [reason]}
  - {<<: *resize, set: {spec.containers.0.resources.requests.cpu: 800m}}
  - {<<: *usage, until: {status.used.cpu: 800m}}

a pod that gains a deadline enters the terminating scope:
  - {<<: *limit, set: {spec: {hard: {pods: 1}, scopes: [Terminating, BestEffort]}}}
  - {<<: *usage, until: {status.used.pods: "0"}}
  - *settle
  - *add-pod
  - {<<: *add-pod, set: {metadata.name: b}}
  - {<<: *add-pod, set: {metadata.name: c, spec.activeDeadlineSeconds: 9, spec.containers.0.resources.requests: {cpu: 1}}}
  - *usage
  - {patch: /api/v1/namespaces/$ns/pods/a, body: {spec: {activeDeadlineSeconds: 9}}, only: [reason]}
  - {<<: *usage, until: {status.used.pods: "1"}}
  - *settle
  - {patch: /api/v1/namespaces/$ns/pods/b, body: {spec: {activeDeadlineSeconds: 9}}, only: [reason]}

a scope selector picks pods by priority class and affinity:
  - {<<: *limit, set: {spec.hard: {pods: 0}, spec.scopeSelector.matchExpressions: [{scopeName: PriorityClass, operator: NotIn, values: [low]}, {scopeName: CrossNamespacePodAffinity, operator: Exists}]}}
  - {<<: *usage, until: {status.used.pods: "0"}}
  - *settle
  - *add-pod
  - {<<: *add-pod, set: {metadata.name: b, spec.affinity: &across {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: k, namespaceSelector: {}}]}}}}
  - {<<: *add-pod, set: {metadata.name: c, spec.affinity: *across, spec.priorityClassName: low}}
  - {<<: *add-pod, set: {metadata.name: d, spec.affinity: *across, spec.priorityClassName: high}}

a pod whose deletion is stuck is released:
  - {<<: *add-pod, set: {metadata.finalizers: [example.com/hold], spec.nodeName: n1}}
  - {<<: *limit, set: {spec.hard: {pods: 1, count/pods: 1}}}
  - {<<: *usage, until: {status.used.pods: "1"}}
  - {delete: "/api/v1/namespaces/$ns/pods/a?gracePeriodSeconds=0", only: []}
  - {<<: *usage, until: {status.used.pods: "0"}}
  - {patch: /api/v1/namespaces/$ns/pods/a, body: {metadata: {finalizers: null}}, only: []}

services are charged for node ports and load balancers:
  - {<<: *limit, set: {spec.hard: {services: 5, services.nodeports: 3, services.loadbalancers: 1}}}
  - {<<: *usage, until: {status.used.services: "0"}}
  - *settle
  - {<<: *add-service, set: {spec.type: NodePort}}
  - {<<: *add-service, set: {metadata.name: b, spec.type: LoadBalancer}, says: exceeded quota}
  - {<<: *add-service, set: {metadata.name: b, spec.type: LoadBalancer, spec.allocateLoadBalancerNodePorts: false}}
  - {<<: *add-service, set: {metadata.name: c}}
  - {patch: /api/v1/namespaces/$ns/services/c, body: {spec: {type: NodePort}}, only: [reason]}
  - *usage
  - {patch: /api/v1/namespaces/$ns/services/a, body: {spec: {type: ClusterIP}}, only: [reason]}
  - {get: /api/v1/namespaces/$ns/resourcequotas/q, until: {status.used: {services: "3", services.nodeports: "0", services.loadbalancers: "1"}}, only: [status]}

claims are charged to their storage class:
  - {<<: *limit, set: {spec.hard: {persistentvolumeclaims: 5, requests.storage: 5Gi, gold.storageclass.storage.k8s.io/requests.storage: 1536Mi, gold.storageclass.storage.k8s.io/persistentvolumeclaims: 5}}}
  - {<<: *usage, until: {status.used.persistentvolumeclaims: "0"}}
  - *settle
  - *add-claim
  - {<<: *add-claim, set: {metadata.name: b}, says: exceeded quota}
  - {<<: *add-claim, set: {metadata.name: b, spec.storageClassName: iron}}
  - *usage

device claims are charged to their device class:
  - {<<: *limit, set: {spec.hard: {secrets: 1, gpu.deviceclass.resource.k8s.io/devices: 40}}}
  - {<<: *usage, until: {status.used.secrets: "0"}}
  - *settle
  - post: /apis/resource.k8s.io/v1/namespaces/$ns/resourceclaims
    body: {metadata: {name: a}, spec: {devices: {requests: [{name: a, exactly: {deviceClassName: gpu, allocationMode: All}}, {name: b, firstAvailable: [{name: x, deviceClassName: gpu, count: 3}, {name: z, deviceClassName: gpu}]}]}}}
    only: []
  - *usage
