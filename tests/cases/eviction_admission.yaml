a policy that forbids deleting pods does not stop an eviction:
  - {post: /api/v1/namespaces/$ns/pods, body: {metadata: {name: a}, spec: {containers: [{name: c, image: i}]}}, only: []}
  - post: /apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies
    only: []
    body:
      metadata: {name: $ns}
      spec:
        matchConstraints:
          namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: $ns}}
          resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [DELETE, UPDATE], resources: [pods, pods/status]}]
        validations: [{expression: "false"}]
  - post: /apis/admissionregistration.k8s.io/v1/validatingadmissionpolicybindings
    only: []
    body: {metadata: {name: $ns}, spec: {policyName: $ns, validationActions: [Deny]}}
  - {delete: "/api/v1/namespaces/$ns/pods/a?dryRun=All", until: {code: 422}, only: []}
  - {post: /api/v1/namespaces/$ns/pods/a/eviction, body: {metadata: {name: a}}}
  - {get: /api/v1/namespaces/$ns/pods/a, only: []}
  - {delete: /apis/admissionregistration.k8s.io/v1/validatingadmissionpolicybindings/$ns, only: []}
  - {delete: /apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies/$ns, only: []}
