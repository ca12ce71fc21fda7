.paths:
  - &maps /api/v1/namespaces/$ns/configmaps?dryRun=All
  - &templates /api/v1/namespaces/$ns/podtemplates?dryRun=All
  - &leases /apis/coordination.k8s.io/v1/namespaces/$ns/leases?dryRun=All

null in a map is an empty value, and empty collections are dropped:
  - {post: *maps, body: {metadata: {name: m, labels: {}, finalizers: []}, data: {a: null}, binaryData: {b: null}}, only: [data, binaryData, metadata.labels, metadata.finalizers]}

binary data must be padded base64, and may span lines:
  - {post: *maps, body: {metadata: {name: m}, binaryData: {a: "YW\r\nJj", b: "YR=="}}, only: [binaryData]}
  - {post: *maps, body: {metadata: {name: m}, binaryData: {a: YQ}}}
  - {post: *maps, body: {metadata: {name: m}, binaryData: {a: "YQ==YQ=="}}}

a microsecond time may have an offset, and needs six decimals:
  - {post: *leases, body: {metadata: {name: l}, spec: {renewTime: "2025-01-01T01:00:00.000001+02:00", acquireTime: null}}, only: [spec]}
  - {post: *leases, body: {metadata: {name: l}, spec: {renewTime: "2025-01-01T01:00:00Z"}}}

a value of the wrong type is a bad request:
  - {post: *leases, body: {metadata: {name: l}, spec: {leaseTransitions: 2147483648}}}
  - {post: *leases, body: {metadata: {name: l}, spec: {leaseTransitions: true}}}
  - {post: *leases, body: {metadata: {name: l}, spec: {leaseTransitions: 1.0}}}
  - {post: *leases, body: {metadata: {name: l}, spec: []}}

a zero stays only where it differs from no value:
  - post: *templates
    body:
      metadata: {name: t}
      template:
        spec:
          hostPID: false
          automountServiceAccountToken: false
          affinity: {}
          volumes: []
          containers: [{name: c, image: i, env: [{name: A, valueFrom: {resourceFieldRef: {resource: limits.cpu}}}]}]
    only: [template.metadata, template.spec.hostPID, template.spec.automountServiceAccountToken, template.spec.affinity, template.spec.volumes, template.spec.containers.0.env, template.spec.containers.0.resources]
