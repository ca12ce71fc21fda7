# For a server with Priority enabled. A default class reaches every pod, so no other case may run meanwhile.

"one priority class at most is the default":
  - {post: /api/v1/namespaces/$ns/serviceaccounts, body: {metadata: {name: app}}, only: []}
  - &class {post: /apis/scheduling.k8s.io/v1/priorityclasses, body: {metadata: {name: $ns}, value: 7, globalDefault: true, preemptionPolicy: Never}, only: [reason, details]}
  - &pod {post: '/api/v1/namespaces/$ns/pods?dryRun=All', body: {metadata: {name: x}, spec: {serviceAccountName: app, containers: [{name: c, image: 'i:1'}]}}, only: [reason, spec.priority, spec.priorityClassName, spec.preemptionPolicy], until: {spec.priority: 7}}
  - {<<: *pod, set: {spec.priority: 0}, until: {code: 403}}
  - *class
  - {<<: *class, set: {metadata.name: $ns-2}, says: is already marked as default}
  - {<<: *class, set: {metadata.name: $ns-2, globalDefault: false}}
  - {patch: /apis/scheduling.k8s.io/v1/priorityclasses/$ns-2, body: {globalDefault: true}, only: [reason, details]}
  - {patch: /apis/scheduling.k8s.io/v1/priorityclasses/$ns, body: {description: d}, only: [reason]}
  - {delete: /apis/scheduling.k8s.io/v1/priorityclasses/$ns, only: []}
  - {<<: *pod, until: {spec.priority: 0}}
