# For a server with every optional admission plugin enabled. No controller needs to run.

.steps:
  - &account {post: /api/v1/namespaces/$ns/serviceaccounts, body: {metadata: {name: app}}, only: []}
  - &create
    post: /api/v1/namespaces/$ns/pods
    body: &pod {metadata: {name: x}, spec: {serviceAccountName: app, automountServiceAccountToken: false, containers: [{name: c, image: 'i:1'}]}}
    only: [reason, details, spec]
  - &try {<<: *create, post: '/api/v1/namespaces/$ns/pods?dryRun=All'}
  - &class {post: /apis/scheduling.k8s.io/v1/priorityclasses, body: {metadata: {name: $ns}, value: 7, preemptionPolicy: Never}, only: [reason, details]}
  - &runtime {post: /apis/node.k8s.io/v1/runtimeclasses, body: {metadata: {name: $ns}, handler: h}, only: []}
  - &mirror {<<: *try, body: {metadata: {name: x, annotations: {kubernetes.io/config.mirror: m}}, spec: {nodeName: nowhere, containers: [{name: c, image: 'i:1'}]}}}
  - &token {mountPath: /var/run/secrets/kubernetes.io/serviceaccount, name: own}
  - &mounted {<<: *try, body: {metadata: {name: x}, spec: {serviceAccountName: app, initContainers: [{name: i, image: 'i:1'}], containers: [{name: c, image: 'i:1'}]}}, only: [reason, spec.volumes.*.projected, spec.initContainers.*.volumeMounts.*.mountPath, spec.containers.*.volumeMounts.*.mountPath, spec.containers.*.volumeMounts.*.readOnly]}
  - &debug {patch: '/api/v1/namespaces/$ns/pods/x/ephemeralcontainers?dryRun=All', only: [reason, spec.ephemeralContainers]}

"a pod gets its priority from its class and may not bring another":
  - *account
  - *try
  - {<<: *try, set: {spec.priority: 0, spec.preemptionPolicy: PreemptLowerPriority}}
  - {<<: *try, set: {spec.priority: 1}}
  - {<<: *try, set: {spec.preemptionPolicy: Never}}
  - {<<: *try, set: {spec.priorityClassName: missing}, says: no PriorityClass with name missing was found}
  - {<<: *try, set: {spec.priorityClassName: Not/A-Name}}
  - {<<: *try, set: {spec.priorityClassName: system-node-critical}}
  - *class
  - {<<: *try, set: {spec.priorityClassName: $ns}, until: {code: 201}}
  - {<<: *try, set: {spec.priorityClassName: $ns, spec.priority: 7}}
  - {<<: *try, set: {spec.priorityClassName: $ns, spec.priority: 0}}
  - {<<: *try, set: {spec.priorityClassName: $ns, spec.preemptionPolicy: PreemptLowerPriority}}
  - {<<: *create, set: {spec.priorityClassName: $ns}}
  - {delete: /apis/scheduling.k8s.io/v1/priorityclasses/$ns, only: []}
  - {put: /api/v1/namespaces/$ns/pods/x, body: *pod, set: {spec.priorityClassName: $ns}, only: [reason, spec]}
  - {put: /api/v1/namespaces/$ns/pods/x, body: *pod, only: [reason]}
  - {patch: /api/v1/namespaces/$ns/pods/x, body: {spec: {priority: 8}}, only: [reason]}

"a pod tolerates a failed node unless it has its own rule":
  - *account
  - {<<: *try, set: {spec.tolerations: [{operator: Exists}]}}
  - {<<: *try, set: {spec.tolerations: [{operator: Exists, effect: NoSchedule}]}}
  - {<<: *try, set: {spec.tolerations: [{key: node.kubernetes.io/not-ready, value: v}]}}
  - {<<: *try, set: {spec.tolerations: [{key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 5}]}}
  - *create
  - {patch: /api/v1/namespaces/$ns/pods/x, body: {spec: {tolerations: [{key: a, operator: Exists}]}}, only: [reason, spec, metadata.generation]}

"a new node is tainted as not ready":
  - {post: '/api/v1/nodes?dryRun=All', body: {metadata: {name: $ns}, spec: {taints: [{key: node.kubernetes.io/not-ready, value: v, effect: NoSchedule}]}}, only: [spec]}
  - {post: '/api/v1/nodes?dryRun=All', body: {metadata: {name: $ns}, spec: {taints: [{key: node.kubernetes.io/not-ready, effect: NoExecute}]}}, only: [spec]}
  - {post: /api/v1/nodes, body: {metadata: {name: $ns}, status: {conditions: [{type: Ready, status: 'True'}]}}, only: [spec]}
  - {patch: /api/v1/nodes/$ns, body: {spec: {taints: null}}, only: [spec]}
  - {delete: /api/v1/nodes/$ns, only: []}

"a pod gets its overhead from its runtime class and may not bring another":
  - *account
  - {<<: *try, set: {spec.runtimeClassName: missing}, says: RuntimeClass "missing" not found}
  - {<<: *try, set: {spec.overhead: {cpu: 250m}}}
  - {<<: *runtime, set: {metadata.name: $ns-plain}}
  - {<<: *try, set: {spec.runtimeClassName: $ns-plain}}
  - {<<: *try, set: {spec.runtimeClassName: $ns-plain, spec.overhead: {cpu: 250m}}}
  - {<<: *runtime, set: {overhead: {podFixed: {cpu: 250m, memory: 1Ki}}}}
  - {<<: *try, set: {spec.runtimeClassName: $ns}}
  - {<<: *try, set: {spec.runtimeClassName: $ns, spec.overhead: {cpu: '0.25', memory: '1024'}}}
  - {<<: *try, set: {spec.runtimeClassName: $ns, spec.overhead: {cpu: 250m}}}
  - {<<: *create, set: {spec.runtimeClassName: $ns}}
  - {delete: /apis/node.k8s.io/v1/runtimeclasses/$ns, only: []}
  - {patch: /api/v1/namespaces/$ns/pods/x, body: {metadata: {labels: {a: b}}}, only: [reason]}

"a pod is scheduled as its runtime class says":
  - *account
  - <<: *runtime
    set:
      scheduling:
        nodeSelector: {a: b}
        tolerations:
          - {key: any, operator: Exists}
          - {key: equal, operator: Equal, value: v, effect: NoSchedule}
          - {key: implied, value: v}
          - {key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute, tolerationSeconds: 600}
          - {key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 60}
  - {<<: *try, set: {spec.runtimeClassName: $ns}}
  - {<<: *try, set: {spec.runtimeClassName: $ns, spec.nodeSelector: {a: b, c: d}}}
  - {<<: *try, set: {spec.runtimeClassName: $ns, spec.nodeSelector: {a: c}}}
  - {<<: *try, set: {spec.runtimeClassName: $ns, spec.tolerations: [{operator: Exists}]}}
  - {<<: *try, set: {spec.runtimeClassName: $ns, spec.tolerations: [{key: any, value: v}, {key: equal, value: v}, {key: z}, {key: z}]}}
  - {<<: *try, set: {spec.runtimeClassName: $ns, spec.tolerations: [{key: equal, value: v, effect: NoSchedule}, {key: implied, operator: Equal, value: v}]}}
  - {<<: *try, set: {spec.runtimeClassName: $ns, spec.tolerations: [{key: implied, value: v, effect: NoSchedule}, {operator: Exists, effect: NoExecute}]}}

"a pod needs its service account":
  - {<<: *try, says: serviceaccount "app" not found}
  - {<<: *try, set: {spec.containers: []}}
  - {<<: *account, set: {metadata.name: default}, only: [], until: {code: 409}}
  - {<<: *try, set: {spec.serviceAccountName: ''}}
  - *account
  - {<<: *try, set: {spec.serviceAccountName: '', spec.serviceAccount: app}}

"a pod mounts the token of its account":
  - *account
  - *mounted
  - {<<: *mounted, set: {spec.automountServiceAccountToken: false}}
  - {<<: *mounted, set: {spec.volumes: [{name: own, emptyDir: {}}], spec.containers: [{name: c, image: 'i:1', volumeMounts: [*token]}]}}
  - {<<: *try, set: {spec.automountServiceAccountToken: true, spec.volumes: [{name: own, emptyDir: {}}], spec.containers: [{name: c, image: 'i:1', volumeMounts: [*token]}]}}
  - {<<: *try, set: {spec.automountServiceAccountToken: true, spec.volumes: [{name: kube-api-access-mine, emptyDir: {}}]}}
  - {<<: *account, set: {metadata.name: shy, automountServiceAccountToken: false}}
  - {<<: *mounted, set: {spec.serviceAccountName: shy}}
  - {<<: *mounted, set: {spec.serviceAccountName: shy, spec.automountServiceAccountToken: true}}
  - {<<: *mounted, post: /api/v1/namespaces/$ns/pods}
  - {<<: *debug, body: {spec: {ephemeralContainers: [{name: e, image: 'i:1'}]}}}

"a pod without pull secrets gets those of its account":
  - {<<: *account, set: {imagePullSecrets: [{name: a}, {name: b}]}}
  - *try
  - {<<: *try, set: {spec.imagePullSecrets: [{name: c}]}}

"a mirror pod gets no account and may use no credential":
  - *account
  - *mirror
  - {<<: *mirror, set: {spec.serviceAccountName: app}}
  - {<<: *mirror, set: {spec.imagePullSecrets: [{name: s}]}}
  - {<<: *mirror, set: {spec.volumes: [{name: v, secret: {secretName: s}}]}}
  - {<<: *mirror, set: {spec.volumes: [{name: v, csi: {driver: d, nodePublishSecretRef: {name: s}}}]}}
  - {<<: *mirror, set: {spec.volumes: [{name: v, flexVolume: {driver: d, secretRef: {name: s}}}]}}
  - {<<: *mirror, set: {spec.volumes: [{name: v, projected: {sources: [{secret: {name: s}}]}}]}}
  - {<<: *mirror, set: {spec.volumes: [{name: v, projected: {sources: [{serviceAccountToken: {path: t}}]}}]}}
  - {<<: *mirror, set: {spec.containers: [{name: c, image: 'i:1', envFrom: [{secretRef: {name: s}}]}]}}

"an account can limit its pods to the secrets that it lists":
  - {<<: *account, body: {metadata: {name: app, annotations: {kubernetes.io/enforce-mountable-secrets: 'True'}}, secrets: [{name: listed}], imagePullSecrets: [{name: pull}]}}
  - {<<: *try, set: {spec.volumes: [{name: v, secret: {secretName: listed}}]}}
  - {<<: *try, set: {spec.volumes: [{name: v, secret: {secretName: pull}}]}}
  - {<<: *try, set: {spec.volumes: [{name: v, projected: {sources: [{secret: {name: other}}]}}]}}
  - {<<: *try, set: {spec.imagePullSecrets: [{name: listed}]}}
  - {<<: *try, set: {spec.containers: [{name: c, image: 'i:1', envFrom: [{secretRef: {name: other}}]}]}}
  - {<<: *try, set: {spec.initContainers: [{name: i, image: 'i:1', env: [{name: A, valueFrom: {secretKeyRef: {name: other, key: k}}}]}]}}
  - *create
  - {<<: *debug, body: {spec: {ephemeralContainers: [{name: e, image: 'i:1', envFrom: [{secretRef: {name: listed}}]}]}}}
  - {delete: /api/v1/namespaces/$ns/serviceaccounts/app, only: []}
  - {<<: *debug, body: {spec: {ephemeralContainers: [{name: e, image: 'i:1'}]}}, until: {code: 403}}
  - {patch: /api/v1/namespaces/$ns/pods/x, body: {metadata: {labels: {a: b}}}, only: [reason]}

"every container pulls its image":
  - *account
  - {<<: *create, set: {spec.initContainers: [{name: i, image: 'i:1', imagePullPolicy: Never}]}}
  - {patch: /api/v1/namespaces/$ns/pods/x, body: {spec: {containers: [{name: c, image: 'i:2'}]}}, only: [reason, spec.containers]}
  - {patch: /api/v1/namespaces/$ns/pods/x, body: {spec: {containers: [{name: c, image: 'i:2'}]}}, only: [reason, spec.containers]}

"a pod gets the zone and region of its node":
  - *account
  - {post: /api/v1/nodes, body: {metadata: {name: $ns, labels: {topology.kubernetes.io/zone: z, topology.kubernetes.io/region: r, topology.kubernetes.io/rack: k, topology.k8s.io/zone: y, kubernetes.io/hostname: h}}}, only: []}
  - {sleep: 0.3}
  - {<<: *try, set: {spec.nodeName: $ns, metadata.labels: {a: b, topology.kubernetes.io/zone: mine}}, only: [metadata.labels]}
  - {<<: *try, set: {spec.nodeName: nowhere}, only: [metadata.labels]}
  - {<<: *create, set: {metadata.labels: {a: b, topology.kubernetes.io/zone: mine}}, only: [metadata.labels]}
  - {post: /api/v1/namespaces/$ns/pods/x/binding, body: {metadata: {name: x, labels: {c: d}}, target: {kind: Node, name: $ns}}, only: []}
  - {get: /api/v1/namespaces/$ns/pods/x, only: [metadata.labels]}
  - {<<: *create, set: {metadata.name: kindless}, only: []}
  - {post: /api/v1/namespaces/$ns/pods/kindless/binding, body: {metadata: {name: kindless}, target: {name: $ns}}, only: []}
  - {get: /api/v1/namespaces/$ns/pods/kindless, only: [metadata.labels]}
  - {<<: *create, set: {metadata.name: legacy}, only: []}
  - {post: /api/v1/namespaces/$ns/bindings, body: {metadata: {name: legacy, labels: {c: d}}, target: {kind: Node, name: $ns}}, only: []}
  - {get: /api/v1/namespaces/$ns/pods/legacy, only: [metadata.labels]}
  - {delete: /api/v1/nodes/$ns, only: []}
