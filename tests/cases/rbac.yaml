# Roles, bindings and access reviews, beyond access.yaml. A case waits for what a grant allows before it checks
# what the grant still forbids.
.paths:
  - &maps /api/v1/namespaces/$ns/configmaps
  - &roles /apis/rbac.authorization.k8s.io/v1/namespaces/$ns/roles
  - &other-role /apis/rbac.authorization.k8s.io/v1/namespaces/$ns/roles/other
  - &bindings /apis/rbac.authorization.k8s.io/v1/namespaces/$ns/rolebindings
  - &other-binding /apis/rbac.authorization.k8s.io/v1/namespaces/$ns/rolebindings/other
  - &cluster-roles /apis/rbac.authorization.k8s.io/v1/clusterroles
  - &try-cluster-role /apis/rbac.authorization.k8s.io/v1/clusterroles?dryRun=All
  - &cluster-bindings /apis/rbac.authorization.k8s.io/v1/clusterrolebindings
  - &try-cluster-binding /apis/rbac.authorization.k8s.io/v1/clusterrolebindings?dryRun=All
  - &reviews /apis/authorization.k8s.io/v1/subjectaccessreviews
  - &local-reviews /apis/authorization.k8s.io/v1/namespaces/$ns/localsubjectaccessreviews
.bodies:
  - &ann {Impersonate-User: ann-$ns}
  - &read-maps {apiGroups: [""], resources: [configmaps], verbs: [get, list]}
  - &read-secrets {apiGroups: [""], resources: [secrets], verbs: [get]}
  - &write-rbac {apiGroups: [rbac.authorization.k8s.io], resources: ["*"], verbs: [create, update, patch]}
  - &role {metadata: {name: r-$ns}, rules: [*read-maps]}
  - &binding {metadata: {name: b-$ns}, roleRef: {kind: Role, name: r-$ns}, subjects: [{kind: User, name: ann-$ns}]}
  - &question {spec: {user: ann-$ns, resourceAttributes: {namespace: $ns, verb: get, resource: configmaps}}}
.steps:
  - &create-role {post: *roles, body: *role, only: []}
  - &create-cluster-role {post: *cluster-roles, body: *role, only: []}
  - &bind {post: *bindings, body: *binding, only: []}
  - &bind-everywhere {post: *cluster-bindings, body: *binding, set: {roleRef.kind: ClusterRole}, only: []}
  - &ann-lists {get: *maps, headers: *ann, until: {code: 200}, only: []}
  - &ann-grants {post: "/apis/rbac.authorization.k8s.io/v1/namespaces/$ns/roles?dryRun=All", body: {metadata: {name: other}}, headers: *ann, only: [reason, details]}
  - &may {post: *reviews, body: *question, only: [status]}

rules are validated:
  - {post: *roles, body: {metadata: {name: "a:b"}}}
  - {post: *roles, body: {metadata: {name: "a%b"}, rules: [{}]}}
  - {post: *roles, body: *role, set: {rules.0.nonResourceURLs: [/a]}}
  - {post: *try-cluster-role, body: *role, set: {rules: [{verbs: [get], nonResourceURLs: [/a], resourceNames: [a]}]}}
  - {post: *try-cluster-role, body: *role, set: {aggregationRule: {}}}
  - {post: *try-cluster-role, body: *role, set: {aggregationRule: {clusterRoleSelectors: [{}, {matchExpressions: [{key: a, operator: In}]}]}}}
  - {post: *try-cluster-role, body: *role, set: {aggregationRule: {clusterRoleSelectors: [{matchLabels: {a: "b c"}}]}}}

bindings are validated:
  - {post: *bindings, body: {metadata: {name: b}}}
  - {post: *bindings, body: *binding, set: {roleRef: {apiGroup: other, kind: Role, name: a/b}}}
  - {post: *bindings, body: *binding, set: {subjects: [{}, {kind: User}, {kind: Group, name: g, apiGroup: other}]}}
  - {post: *bindings, body: *binding, set: {subjects: [{kind: ServiceAccount, name: A_b, apiGroup: rbac.authorization.k8s.io}]}}
  - {post: *bindings, body: *binding, set: {subjects: []}}
  - {put: /apis/rbac.authorization.k8s.io/v1/namespaces/$ns/rolebindings/b-$ns, body: *binding, set: {roleRef.kind: ClusterRole}}

several held rules together cover a wanted one:
  - <<: *create-role
    set:
      rules:
        - *read-maps
        - *write-rbac
        - {apiGroups: [""], resources: [pods], verbs: [get]}
        - {apiGroups: ["*"], resources: [pods, "*/scale"], verbs: [list]}
        - {apiGroups: [""], resources: [secrets], resourceNames: [a, b], verbs: ["*"]}
  - *bind
  - *ann-lists
  - {<<: *ann-grants, set: {rules: [{apiGroups: [""], resources: [pods, configmaps], verbs: [get, list]}]}}
  - {<<: *ann-grants, set: {rules: [{apiGroups: ["", apps], resources: [pods], verbs: [get, list]}]}}
  - {<<: *ann-grants, set: {rules: [{apiGroups: [apps], resources: [deployments/scale, "*/scale"], verbs: [list]}]}}
  - {<<: *ann-grants, set: {rules: [{apiGroups: [""], resources: [pods/status], verbs: [get]}]}}
  - {<<: *ann-grants, set: {rules: [{apiGroups: [""], resources: ["*"], verbs: [list]}]}}
  - {<<: *ann-grants, set: {rules: [{apiGroups: [""], resources: [configmaps], verbs: ["*"]}]}}
  - {<<: *ann-grants, set: {rules: [{apiGroups: [""], resources: [secrets, pods], resourceNames: [a], verbs: [get]}]}}
  - {<<: *ann-grants, set: {rules: [{<<: *read-secrets, resourceNames: [a, c]}]}}
  - {<<: *ann-grants, set: {rules: [*read-secrets]}}

an update or patch of a role cannot escalate:
  - {<<: *create-role, set: {rules: [*read-maps, *write-rbac]}}
  - *bind
  - *ann-lists
  - {put: *other-role, body: {metadata: {name: other}, rules: [*read-secrets]}, headers: *ann}
  - {put: *other-role, body: {metadata: {name: other}, rules: [*read-maps]}, headers: *ann}
  - {put: *other-role, body: {metadata: {name: other}, rules: [*read-secrets]}, headers: *ann}
  - {patch: *other-role, body: {rules: [*read-secrets]}, headers: *ann}
  - {patch: *other-role, body: {rules: [*read-secrets]}, only: []}
  - {patch: *other-role, body: {metadata: {labels: {a: b}}}, headers: *ann}
  - {patch: *other-role, body: {metadata: {finalizers: [example.com/hold]}}, headers: *ann, only: []}
  - {patch: *other-role, body: {metadata: {finalizers: null}}, headers: *ann, only: []}

an update or patch of a binding cannot escalate:
  - {<<: *create-role, set: {metadata.name: other, rules: [*read-secrets]}}
  - {<<: *bind, set: {metadata.name: other, roleRef.name: other, subjects: []}}
  - {<<: *create-role, set: {rules: [*read-maps, *write-rbac]}}
  - *bind
  - *ann-lists
  - {patch: *other-binding, body: {subjects: [{kind: User, name: ann-$ns}]}, headers: *ann}
  - {put: *other-binding, body: *binding, set: {metadata.name: other, roleRef.name: other}, headers: *ann}
  - {post: *bindings, body: *binding, set: {metadata.name: all, roleRef: {kind: ClusterRole, name: cluster-admin}}, headers: *ann}
  - {post: *bindings, body: *binding, set: {metadata.name: early, roleRef.name: missing}, headers: *ann}

an update that creates needs the verb create:
  - {<<: *create-role, set: {rules: [*read-maps, {<<: *write-rbac, verbs: [update]}]}}
  - *bind
  - *ann-lists
  - {put: *other-role, body: {metadata: {name: other}}, headers: *ann, only: [reason]}

only rights held everywhere count for a cluster role, and aggregation needs them all:
  - {<<: *create-role, set: {rules: [*read-secrets]}}
  - *bind
  - {<<: *create-cluster-role, set: {rules: [*read-maps, *write-rbac, {verbs: [get], nonResourceURLs: [/a/*, /b]}]}}
  - *bind-everywhere
  - *ann-lists
  - &ann-tries {post: *try-cluster-role, body: *role, set: {metadata.name: o-$ns}, headers: *ann, only: [reason, details]}
  - {<<: *ann-tries, set: {metadata.name: o-$ns, rules: [*read-secrets]}}
  - {<<: *ann-tries, set: {metadata.name: o-$ns, rules: [{verbs: [get], nonResourceURLs: [/a/b/*, /a/c, /b]}]}}
  - {<<: *ann-tries, set: {metadata.name: o-$ns, rules: [{verbs: [get], nonResourceURLs: [/b/*]}]}}
  - {<<: *ann-tries, set: {metadata.name: o-$ns, aggregationRule: &gather {clusterRoleSelectors: [{matchLabels: {of: $ns}}]}}}
  - {<<: *create-cluster-role, set: {metadata.name: o-$ns, rules: [], aggregationRule: *gather}}
  - {patch: /apis/rbac.authorization.k8s.io/v1/clusterroles/o-$ns, body: {aggregationRule: null}, headers: *ann}
  - {post: *try-cluster-binding, body: *binding, set: {metadata.name: o-$ns, roleRef: {kind: ClusterRole, name: view}}, headers: *ann}

a URL is granted only by a cluster role binding:
  - {<<: *create-cluster-role, set: {rules: [*read-maps, {verbs: [get], nonResourceURLs: [/$ns/*]}]}}
  - {<<: *bind, set: {roleRef.kind: ClusterRole}}
  - *ann-lists
  - {get: /$ns/a, headers: *ann}
  - *bind-everywhere
  - {get: /$ns/a, headers: *ann, until: {code: 404}, only: []}
  - {get: /$ns, headers: *ann}
  - {post: /$ns/a, body: {}, headers: *ann}

a role in a namespace can grant that namespace alone:
  - {<<: *create-role, set: {rules: [{apiGroups: [""], resources: [namespaces, nodes], verbs: [get, list]}]}}
  - *bind
  - {<<: *ann-lists, get: /api/v1/namespaces/$ns}
  - {get: /api/v1/namespaces/default, headers: *ann}
  - {get: "/api/v1/namespaces?fieldSelector=metadata.name%3D$ns", headers: *ann}
  - {get: /api/v1/nodes, headers: *ann}

a grant of one name does not widen through a selector:
  - {post: *maps, body: {metadata: {name: m}}, only: []}
  - {post: *maps, body: {metadata: {name: other}}, only: []}
  - {<<: *create-role, set: {rules.0.resourceNames: [m], rules.0.verbs: [get, list, watch, deletecollection]}}
  - *bind
  - {<<: *ann-lists, get: /api/v1/namespaces/$ns/configmaps/m}
  - {get: "/api/v1/namespaces/$ns/configmaps?fieldSelector=metadata.name!%3Dm", headers: *ann}
  - {delete: "/api/v1/namespaces/$ns/configmaps?fieldSelector=metadata.name%3Dm", headers: *ann}
  - {watch: "/api/v1/namespaces/$ns/configmaps?watch=true&fieldSelector=metadata.name%3Dm", headers: *ann, events: 1}
  - {watch: /api/v1/watch/namespaces/$ns/configmaps/m, headers: *ann, events: 1}
  - {get: /api/v1/watch/namespaces/$ns/configmaps/other, headers: *ann}
  - {get: /api/v1/watch/namespaces/$ns/configmaps, headers: *ann}

view reads all but secrets and roles:
  - {<<: *bind, set: {roleRef: {kind: ClusterRole, name: view}}}
  - *ann-lists
  - {get: /apis/apps/v1/namespaces/$ns/deployments, headers: *ann, only: []}
  - {get: /api/v1/namespaces/$ns/secrets, headers: *ann}
  - {get: *roles, headers: *ann}
  - {post: *maps, body: {metadata: {name: m}}, headers: *ann}

edit writes workloads and secrets but not roles:
  - {<<: *bind, set: {roleRef: {kind: ClusterRole, name: edit}}}
  - *ann-lists
  - {post: /api/v1/namespaces/$ns/secrets, body: {metadata: {name: s}}, headers: *ann, only: []}
  - {post: /api/v1/namespaces/$ns/resourcequotas, body: {metadata: {name: q}}, headers: *ann}
  - {get: *roles, headers: *ann}

admin hands out edit but not cluster-admin:
  - {<<: *bind, set: {roleRef: {kind: ClusterRole, name: admin}}}
  - *ann-lists
  - {<<: *bind, set: {metadata.name: edit, roleRef: {kind: ClusterRole, name: edit}}, headers: *ann}
  - {<<: *bind, set: {metadata.name: all, roleRef: {kind: ClusterRole, name: cluster-admin}}, headers: *ann}
  - {post: *local-reviews, body: *question, headers: *ann, only: [status]}
  - {delete: /api/v1/namespaces/$ns, headers: *ann}

the default roles are labelled and aggregated:
  - {get: /apis/rbac.authorization.k8s.io/v1/clusterroles/cluster-admin}
  - {get: /apis/rbac.authorization.k8s.io/v1/clusterroles/system:basic-user}
  - {get: /apis/rbac.authorization.k8s.io/v1/clusterroles/view, only: [metadata.labels, aggregationRule]}
  - {get: /apis/rbac.authorization.k8s.io/v1/clusterroles/admin, only: [metadata.labels, aggregationRule]}
  - {get: /apis/rbac.authorization.k8s.io/v1/clusterrolebindings/system:public-info-viewer}

an aggregate loses its own rules and those of a relabelled role:
  - {<<: *create-cluster-role, set: {metadata: {name: part-$ns, labels: {of: $ns}}, rules: [*read-secrets]}}
  - {<<: *create-cluster-role, set: {metadata.labels: {of: $ns}, aggregationRule: *gather}}
  - {get: &aggregate /apis/rbac.authorization.k8s.io/v1/clusterroles/r-$ns, until: {rules.0.resources: [secrets]}, only: [rules]}
  - {patch: /apis/rbac.authorization.k8s.io/v1/clusterroles/part-$ns, body: {metadata: {labels: null}}, only: []}
  - {get: *aggregate, until: {rules.0: null}, only: [rules]}

a review says why, and when a role is missing:
  - *may
  - *bind
  - {<<: *bind, set: {metadata.name: marker, roleRef: {kind: ClusterRole, name: view}}}
  - {<<: *may, until: {status.allowed: true}}
  - {<<: *may, set: {spec.resourceAttributes.verb: delete}}
  - {<<: *may, set: {spec.resourceAttributes.fieldSelector: {rawSelector: a}}, only: [status.allowed]}
  - {<<: *may, set: {spec.resourceAttributes.labelSelector: {rawSelector: a}}}
  - {<<: *may, set: {spec.groups: ["system:masters"]}}
  - {<<: *may, set: {spec: {user: ann-$ns, nonResourceAttributes: {}}}}

reviews are validated:
  - {post: *reviews, body: {metadata: {name: x}, spec: {}}}
  - {post: *reviews, body: *question, set: {spec.nonResourceAttributes: {}}}
  - {post: *reviews, body: *question, set: {spec.resourceAttributes.fieldSelector: {}}}
  - {post: *reviews, body: *question, set: {spec.resourceAttributes.fieldSelector: {requirements: [{operator: Other}]}}}
  - {post: *reviews, body: *question, set: {spec.resourceAttributes.labelSelector: {rawSelector: a, requirements: [{key: a, operator: In}]}}}
  - {post: *local-reviews, body: *question, set: {spec.resourceAttributes.namespace: default}}
  - {post: *local-reviews, body: {spec: {user: a, nonResourceAttributes: {}}}}
  - {post: *local-reviews, body: *question}
  - {post: /apis/authorization.k8s.io/v1/selfsubjectaccessreviews, body: {}}
  - {post: /apis/authorization.k8s.io/v1/selfsubjectrulesreviews, body: {}}
  - {post: /apis/authorization.k8s.io/v1/selfsubjectrulesreviews, body: {spec: {namespace: $ns}}, only: [spec, status.incomplete]}
