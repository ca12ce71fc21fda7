# Service account tokens, their review, and impersonation.
.callers:
  - &ann {Impersonate-User: ann-$ns}
  - &bearer {Authorization: "Bearer ${issued.status.token}"}
.steps:
  - &create-robot {post: /api/v1/namespaces/$ns/serviceaccounts, body: {metadata: {name: robot}}, only: [metadata.uid]}
  - &create-secret {post: /api/v1/namespaces/$ns/secrets, body: {metadata: {name: s}}, only: []}
  - &create-node {post: /api/v1/nodes, body: {metadata: {name: n-$ns}}, only: [metadata.uid]}
  - &delete-node {delete: /api/v1/nodes/n-$ns, only: []}
  - &create-pod
    post: /api/v1/namespaces/$ns/pods
    body: {metadata: {name: p}, spec: {serviceAccountName: robot, containers: [{name: c, image: i}]}}
    only: [metadata.uid]
  - &issue
    post: /api/v1/namespaces/$ns/serviceaccounts/robot/token
    body: {metadata: {}, spec: {audiences: [vault]}}
    as: issued
  - &review
    post: /apis/authentication.k8s.io/v1/tokenreviews
    body: {spec: {token: "${issued.status.token}", audiences: [vault]}}
    only: [status.authenticated, status.audiences, status.user.username, status.user.uid, status.user.groups]
  - &who {post: /apis/authentication.k8s.io/v1/selfsubjectreviews, body: {}}

a token request is answered with its defaults and its account's identity:
  - *create-robot
  - *issue
  - {<<: *issue, set: {metadata: {name: robot, labels: {a: b}}, spec.expirationSeconds: 600, status: {token: mine}}}
  - {<<: *issue, set: {spec.expirationSeconds: 4294967296}}
  - {<<: *issue, post: "/api/v1/namespaces/$ns/serviceaccounts/robot/token?dryRun=All"}
  - {<<: *issue, body: {}, only: [spec.expirationSeconds, status]}

a token request is checked:
  - *create-robot
  - {<<: *issue, set: {spec.expirationSeconds: 599}}
  - {<<: *issue, set: {spec.expirationSeconds: 0}}
  - {<<: *issue, set: {spec.expirationSeconds: 4294967297}}
  - {<<: *issue, set: {metadata.name: other}}
  - {<<: *issue, set: {metadata.namespace: other}}
  - {<<: *issue, set: {metadata.uid: other}}
  - {get: /api/v1/namespaces/$ns/serviceaccounts/robot/token}

a token is good for its audiences alone:
  - *create-robot
  - {<<: *issue, set: {spec.audiences: [vault, mesh]}}
  - {<<: *review, until: {status.authenticated: true}}
  - {<<: *review, set: {spec.audiences: [other, mesh, vault]}}
  - {<<: *review, set: {spec.audiences: [other]}}
  - {<<: *review, set: {spec.audiences: []}}
  - {get: /api, headers: *bearer}

a review needs a token, and decides its own status:
  - {<<: *review, body: {}, only: [reason]}
  - {<<: *review, body: {metadata: {name: a}, spec: {token: a.b.c}, status: {authenticated: true}}, only: [metadata.name, status.authenticated, status.user]}

a bound object must exist and fit:
  - *create-robot
  - *create-secret
  - {<<: *create-pod, set: {spec.serviceAccountName: other}}
  - {<<: *issue, set: {spec.boundObjectRef: {apiVersion: v1, kind: Pod, name: p}}}
  - {<<: *issue, set: {spec.boundObjectRef: {apiVersion: v1, kind: Pod, name: missing}}}
  - {<<: *issue, set: {spec.boundObjectRef: {apiVersion: v1, kind: Node, name: missing}}}
  - {<<: *issue, set: {spec.boundObjectRef: {apiVersion: v1, kind: Pod}}}
  - {<<: *issue, set: {spec.boundObjectRef: {}}}
  - {<<: *issue, set: {spec.boundObjectRef: {apiVersion: v1, kind: ConfigMap, name: s}}}
  - {<<: *issue, set: {spec.boundObjectRef: {apiVersion: apps/v1, kind: Secret, name: s}}}
  - {<<: *issue, set: {spec.boundObjectRef: {apiVersion: v1, kind: Secret, name: s, uid: other}}}
  - {<<: *issue, set: {spec.boundObjectRef: {kind: Secret, name: s}}}

a token dies with the secret that it is bound to:
  - *create-robot
  - *create-secret
  - {<<: *issue, set: {spec.boundObjectRef: {apiVersion: v1, kind: Secret, name: s}}}
  - {<<: *review, until: {status.authenticated: true}}
  - {delete: /api/v1/namespaces/$ns/secrets/s, only: []}
  - *create-secret
  - {<<: *review, until: {status.authenticated: null}}

a token bound to a pod outlives the node, and one bound to the node does not:
  - *create-robot
  - *create-node
  - {<<: *create-pod, set: {spec.nodeName: n-$ns}}
  - {<<: *issue, set: {spec.boundObjectRef: {apiVersion: v1, kind: Pod, name: p}}}
  - {<<: *issue, set: {spec.boundObjectRef: {apiVersion: v1, kind: Node, name: n-$ns}}, as: node}
  - *delete-node
  - {<<: *review, set: {spec.token: "${node.status.token}"}, until: {status.authenticated: null}}
  - *review
  - {delete: "/api/v1/namespaces/$ns/pods/p?gracePeriodSeconds=0", only: []}
  - {<<: *review, until: {status.authenticated: null}}

an impersonated user gets the groups that go with the name:
  - *who
  - {<<: *who, headers: {Impersonate-User: ""}}
  - {<<: *who, headers: {<<: *ann, Impersonate-Uid: ""}}
  - {<<: *who, headers: {<<: *ann, Impersonate-Group: "a, b", Impersonate-Extra-Example.com%2fKey: Value, Impersonate-Extra-%zz: x}}
  - {<<: *who, headers: {<<: *ann, Impersonate-Group: "system:authenticated"}}
  - {<<: *who, headers: {<<: *ann, Impersonate-Group: "system:unauthenticated"}}
  - {<<: *who, headers: {Impersonate-User: "system:anonymous", Impersonate-Group: "system:masters"}}
  - {<<: *who, headers: {Impersonate-User: "system:serviceaccount:$ns:robot", Impersonate-Group: team}}
  - {<<: *who, headers: {Impersonate-User: "system:serviceaccount:Not_A_Namespace:robot"}}
  - {<<: *who, headers: {Impersonate-User: "system:serviceaccount:$ns:robot:more"}}

each part of an impersonated user needs its own grant:
  - *create-robot
  - {<<: *issue, body: {}, only: []}
  - {get: /version, headers: {<<: *ann, Authorization: null}}
  - {<<: *who, headers: {<<: [*ann, *bearer]}, until: {code: 403}}
  - post: /apis/rbac.authorization.k8s.io/v1/namespaces/$ns/roles
    body: {metadata: {name: r}, rules: [{apiGroups: [""], resources: [serviceaccounts], resourceNames: [other], verbs: [impersonate]}]}
    only: []
  - post: /apis/rbac.authorization.k8s.io/v1/namespaces/$ns/rolebindings
    body: {metadata: {name: r}, roleRef: {kind: Role, name: r}, subjects: [{kind: ServiceAccount, name: robot}]}
    only: []
  - {<<: *who, headers: &other {<<: *bearer, Impersonate-User: "system:serviceaccount:$ns:other"}, until: {code: 201}}
  - {<<: *who, headers: {<<: *bearer, Impersonate-User: "system:serviceaccount:default:other"}}
  - {<<: *who, headers: {<<: *other, Impersonate-Group: team}}
  - {<<: *who, headers: {<<: *other, Impersonate-Uid: "42"}}
  - {<<: *who, headers: {<<: *other, Impersonate-Extra-Scope: read}}
