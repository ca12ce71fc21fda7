# LimitRange and the LimitRanger plugin. The reference's plugin reads a cache, so each case waits for it with a dry run.
.paths:
  - &ranges /api/v1/namespaces/$ns/limitranges
  - &pods /api/v1/namespaces/$ns/pods
  - &try-pods /api/v1/namespaces/$ns/pods?dryRun=All
  - &claims /api/v1/namespaces/$ns/persistentvolumeclaims
.bodies:
  - &range {apiVersion: v1, kind: LimitRange, metadata: {name: r}, spec: {}}
  - &pod {apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: c, image: i}]}}
  - &claim {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: a}, spec: {storageClassName: "", accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
.steps:
  - &check {post: "/api/v1/namespaces/$ns/limitranges?dryRun=All", body: *range}
  - &limit {post: *ranges, body: *range, only: []}
  - &try {post: *try-pods, body: *pod, only: [reason, details, metadata.annotations, spec.resources, spec.containers.*.resources, spec.initContainers.*.resources, status.qosClass]}
  - &try-claim {post: "/api/v1/namespaces/$ns/persistentvolumeclaims?dryRun=All", body: *claim, only: [reason, details]}

a container's defaults follow from its bounds:
  - {<<: *check, set: {spec.limits: [{type: Container, max: {cpu: 2, memory: 1Gi}, min: {cpu: 100u, ephemeral-storage: 1Mi}, default: {memory: 512Mi}}]}}
  - {<<: *check, set: {spec.limits: [{type: Pod, max: {cpu: 2}, min: {cpu: 1}}, {type: example.com/thing, max: {pods: 1}, default: {pods: 1}}]}}
  - {<<: *check, set: {spec.limits: [{type: Container}]}}
  - {<<: *check, set: {spec.limits: [{type: Container, max: {cpu: -1}}]}}
  - {<<: *check, set: {spec.limits: [{type: Container, min: {cpu: 0}, max: {cpu: 1}, maxLimitRequestRatio: {cpu: 5}}]}}
  - *check

types and resource names are checked:
  - {<<: *check, set: {spec.limits: [{type: Thing}, {type: "a b"}, {}]}}
  - {<<: *check, set: {spec.limits: [{type: Pod}, {type: Pod}]}}
  - {<<: *check, set: {spec.limits: [{type: Container, min: {storage: 1}}]}}
  - {<<: *check, set: {spec.limits: [{type: Pod, maxLimitRequestRatio: {odd: 1}}]}}
  - {<<: *check, set: {spec.limits: [{type: Pod, max: {cpu: 1}, default: {odd: 1, cpu: 2}, defaultRequest: {cpu: 1}}]}}
  - {<<: *check, set: {spec.limits: [{type: PersistentVolumeClaim, max: {odd: 1}}]}}

bounds and defaults must agree:
  - {<<: *check, set: {spec.limits: [{type: Pod, min: {cpu: 2}, max: {cpu: 1}}]}}
  - {<<: *check, set: {spec.limits: [{type: Container, min: {cpu: 2}, max: {cpu: 1}}]}}
  - {<<: *check, set: {spec.limits: [{type: Container, max: {cpu: 1}, default: {cpu: 2}, defaultRequest: {cpu: 3}}]}}
  - {<<: *check, set: {spec.limits: [{type: Container, maxLimitRequestRatio: {cpu: 500m}}]}}
  - {<<: *check, set: {spec.limits: [{type: Container, min: {cpu: 1}, max: {cpu: 2}, maxLimitRequestRatio: {cpu: 3}}]}}
  - {<<: *check, set: {spec.limits: [{type: Container, default: {example.com/gpu: 2, hugepages-2Mi: 4Mi}, defaultRequest: {example.com/gpu: 1, hugepages-2Mi: 2Mi}}]}}
  - {<<: *limit, set: {spec.limits: [{type: Pod, max: {cpu: 1}}]}}
  - {patch: /api/v1/namespaces/$ns/limitranges/r, body: {spec: {limits: [{type: Thing}]}}}
  - {delete: /api/v1/namespaces/$ns/limitranges/r}

containers get the defaults, and the pod says which:
  - {<<: *limit, set: {spec.limits: [{type: Container, default: {cpu: 1, memory: 1Gi}, defaultRequest: {cpu: 500m}}]}}
  - {<<: *try, until: {status.qosClass: Burstable}}
  - {<<: *try, set: {spec.initContainers: [{name: first, image: i, resources: {limits: {cpu: 2}}}], metadata.annotations: {a: b}}}
  - {<<: *try, set: {spec.containers.0.resources: {limits: {cpu: 3, memory: 1Mi}}}}
  - {<<: *try, set: {spec.containers.0.resources: {requests: {cpu: 3}}}}
  - {<<: *try, set: {spec.resources: {limits: {cpu: 4}}}}

each container must keep within the bounds:
  - {<<: *limit, set: {spec.limits: [{type: Container, min: {cpu: 100m}, max: {cpu: 2}, maxLimitRequestRatio: {cpu: 4}}]}}
  - {<<: *try, set: {spec.containers.0.resources: {limits: {cpu: 2001m}}}, until: {code: 403}}
  - {<<: *try, set: {spec.containers.0.resources: {limits: {cpu: 99m}}}}
  - {<<: *try, set: {spec.containers.0.resources: {limits: {cpu: 2}, requests: {cpu: 499m}}}}
  - {<<: *try, set: {spec.containers.0.resources: {limits: {cpu: 2}, requests: {cpu: 500m}}}}
  - {<<: *try, set: {spec.initContainers: [{name: first, image: i, resources: {limits: {cpu: 3}}}]}}

a ratio needs a request and a limit:
  - {<<: *limit, set: {spec.limits: [{type: Container, maxLimitRequestRatio: {memory: 2}}]}}
  - {<<: *try, until: {code: 403}}
  - {<<: *try, set: {spec.containers.0.resources: {requests: {memory: 1Mi}}}}
  - {<<: *try, set: {spec.containers.0.resources: {requests: {memory: 0}, limits: {memory: 1Mi}}}}
  - {<<: *try, set: {spec.containers.0.resources: {limits: {memory: 1Mi}}}}

a pod's bounds apply to what its containers need at one time:
  - {<<: *limit, set: {spec.limits: [{type: Pod, min: {cpu: 1}, max: {cpu: 3}}]}}
  - {<<: *try, until: {code: 403}}
  - {<<: *try, set: {spec.containers: [&two {name: c, image: i, resources: {limits: {cpu: 2}}}, {<<: *two, name: d}]}}
  - {<<: *try, set: {spec.containers: [*two, {name: d, image: i}]}}
  - {<<: *try, set: {spec.containers: [*two, {name: d, image: i, resources: {requests: {cpu: 2}}}]}}
  - {<<: *try, set: {spec.containers: [*two], spec.initContainers: [{<<: *two, name: d}]}}
  - {<<: *try, set: {spec.containers: [*two], spec.initContainers: [{<<: *two, name: d, restartPolicy: Always}]}}
  - {<<: *try, set: {spec.containers: [*two], spec.resources: {limits: {cpu: 4}}}}
  - {<<: *try, set: {spec.resources: {limits: {cpu: 2}}}}

a resize is held to the bounds, and other updates are not:
  - {post: *pods, body: *pod, set: {spec.containers.0.resources: {limits: {cpu: 4}}}, only: []}
  - {<<: *limit, set: {spec.limits: [{type: Container, max: {cpu: 2}}]}}
  - {<<: *try, set: {metadata.name: b, spec.containers.0.resources: {limits: {cpu: 4}}}, until: {code: 403}}
  - {patch: /api/v1/namespaces/$ns/pods/a, body: {metadata: {labels: {a: b}}}, only: [metadata.annotations]}
  - &resize
    patch: /api/v1/namespaces/$ns/pods/a/resize
    body: {spec: {containers: [{name: c, resources: {limits: {cpu: 3}, requests: {cpu: 3}}}]}}
    type: application/strategic-merge-patch+json
    only: [reason, details, metadata.annotations, spec.containers.*.resources]
  - {<<: *resize, set: {spec.containers.0.resources: {limits: {cpu: 2}, requests: {cpu: 2}}}}

a claim's request must keep within the bounds:
  - {post: *claims, body: *claim, set: {metadata.name: old}, only: []}
  - {<<: *limit, set: {spec.limits: [{type: PersistentVolumeClaim, min: {storage: 2Gi}, max: {storage: 4Gi}}]}}
  - {<<: *try-claim, until: {code: 403}}
  - {<<: *try-claim, set: {spec.resources: {requests: {storage: 5Gi}}}}
  - {<<: *try-claim, set: {spec.resources: {requests: {storage: 4Gi}, limits: {storage: 9Gi}}}}
  - {patch: /api/v1/namespaces/$ns/persistentvolumeclaims/old, body: {metadata: {labels: {a: b}}}, only: [reason]}
  - {delete: /api/v1/namespaces/$ns/persistentvolumeclaims/old, only: []}
  - {get: /api/v1/namespaces/$ns/persistentvolumeclaims/old, until: {code: 404}, only: []}

a limit range with no name is given one:
  - {<<: *check, set: {metadata: {}}, only: [kind]}
