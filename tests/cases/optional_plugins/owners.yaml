# For a server with OwnerReferencesPermissionEnforcement enabled.

.steps:
  - &role {post: /apis/rbac.authorization.k8s.io/v1/namespaces/$ns/roles, only: []}
  - &binding {post: /apis/rbac.authorization.k8s.io/v1/namespaces/$ns/rolebindings, body: {metadata: {name: r}, roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: r}, subjects: [{kind: User, name: $ns}]}, only: []}
  - &user {Impersonate-User: $ns}
  - &owner {apiVersion: v1, kind: Secret, name: owner, uid: '${owner.metadata.uid}'}
  - &blocking {<<: *owner, blockOwnerDeletion: true}
  - &secret {post: /api/v1/namespaces/$ns/secrets, body: {metadata: {name: owner}}, as: owner, only: []}
  - &create {post: '/api/v1/namespaces/$ns/configmaps?dryRun=All', headers: *user, body: {metadata: {name: x}}, only: [reason, details]}
  - &patch {patch: '/api/v1/namespaces/$ns/configmaps/x?dryRun=All', headers: *user, only: [reason, details]}

"changing the owners of an object needs the right to delete it":
  - *secret
  - {<<: *role, body: {metadata: {name: r}, rules: [{apiGroups: [''], resources: [configmaps], verbs: [create, patch]}, {apiGroups: [''], resources: [configmaps], resourceNames: [mine], verbs: [delete]}]}}
  - *binding
  - {<<: *create, post: /api/v1/namespaces/$ns/configmaps, set: {metadata.ownerReferences: [*owner]}, until: {code: 201}}
  - {<<: *patch, body: {data: {a: b}}}
  - {<<: *patch, body: {metadata: {ownerReferences: null}}, says: "cannot set an ownerRef on a resource you can't delete"}
  - {<<: *patch, body: {metadata: {ownerReferences: [{<<: *owner, controller: true}]}}}
  - {<<: *create, post: /api/v1/namespaces/$ns/configmaps, set: {metadata.name: mine}}
  - {<<: *patch, patch: /api/v1/namespaces/$ns/configmaps/mine, body: {metadata: {ownerReferences: [*owner]}}}
  - {<<: *patch, patch: /api/v1/namespaces/$ns/configmaps/mine, body: {metadata: {ownerReferences: [*blocking]}}}

"blocking an owner needs the right to update its finalizers":
  - *secret
  - {<<: *role, body: {metadata: {name: r}, rules: [{apiGroups: [''], resources: [configmaps], verbs: [create, patch, delete]}, {apiGroups: [''], resources: [secrets/finalizers, nodes/finalizers], resourceNames: [allowed], verbs: [update]}]}}
  - *binding
  - {<<: *create, until: {code: 201}}
  - {<<: *create, set: {metadata.ownerReferences: [*blocking]}, says: cannot set blockOwnerDeletion}
  - {<<: *create, set: {metadata.ownerReferences: [{<<: *blocking, name: allowed}]}}
  - {<<: *create, set: {metadata.ownerReferences: [{<<: *blocking, name: allowed, kind: secret}]}}
  - {<<: *create, set: {metadata.ownerReferences: [{<<: *blocking, name: allowed, kind: Node}]}}
  - {<<: *create, set: {metadata.ownerReferences: [{<<: *blocking, name: allowed, kind: Unknown}]}}
  - {<<: *create, headers: {}, set: {metadata.ownerReferences: [{<<: *blocking, kind: Unknown}]}}
  - {<<: *create, headers: {}, post: /api/v1/namespaces/$ns/configmaps, set: {metadata.ownerReferences: [*blocking]}}
  - {<<: *patch, body: {metadata: {ownerReferences: [{<<: *blocking, controller: true}]}}}
  - {<<: *patch, body: {metadata: {ownerReferences: [*owner]}}}
