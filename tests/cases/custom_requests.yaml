# Corners of the verbs on custom objects.
.widgets: &widgets /apis/$ns.example.com/v1/namespaces/$ns/widgets
.w: &w /apis/$ns.example.com/v1/namespaces/$ns/widgets/w
.w2: &w2 /apis/$ns.example.com/v2/namespaces/$ns/widgets/w
.widget: &widget {apiVersion: $ns.example.com/v1, kind: Widget, metadata: {name: w}, spec: {size: 1}}
.v1: &v1
  name: v1
  served: true
  storage: true
  subresources: {status: {}, scale: {specReplicasPath: .spec.size, statusReplicasPath: .status.size, labelSelectorPath: .status.selector}}
  schema:
    openAPIV3Schema:
      type: object
      properties:
        spec: {type: object, properties: {size: {type: integer}, old: {type: string, default: one}}}
        status: {type: object, x-kubernetes-preserve-unknown-fields: true}
.v2: &v2
  name: v2
  served: true
  storage: false
  schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {size: {type: integer}, new: {type: string, default: two}}}}}}
.define: &define
  post: /apis/apiextensions.k8s.io/v1/customresourcedefinitions
  only: []
  body:
    metadata: {name: widgets.$ns.example.com}
    spec: {group: $ns.example.com, scope: Namespaced, names: {plural: widgets, kind: Widget}, versions: [*v1, *v2]}
.served: &served {post: "/apis/$ns.example.com/v1/namespaces/$ns/widgets?dryRun=All", body: *widget, until: {code: 201}, only: []}
.create: &create {post: *widgets, body: *widget, only: []}

a custom object must state its type:
  - *define
  - *served
  - {post: *widgets, body: {metadata: {name: w}}, only: [reason]}
  - {post: *widgets, body: {kind: Widget, metadata: {name: w}}, only: [reason]}
  - {post: *widgets, body: {apiVersion: $ns.example.com/v1, metadata: {name: w}}, only: [reason]}
  - *create
  - {patch: *w, body: {kind: Gadget}, only: [reason]}
  - {patch: *w, body: {apiVersion: $ns.example.com/v2}, only: [reason]}

a write through another version answers with what was stored:
  - *define
  - *served
  - {post: /apis/$ns.example.com/v2/namespaces/$ns/widgets, body: *widget, set: {apiVersion: $ns.example.com/v2}}
  - {get: *w}
  - {get: *w2}
  - {get: /apis/$ns.example.com/v2/namespaces/$ns/widgets, only: [items]}
  - {patch: *w2, body: {spec: {size: 2}}, only: [spec]}
  - {delete: /apis/$ns.example.com/v2/namespaces/$ns/widgets, only: [apiVersion, kind, items.*.apiVersion]}

discovery gives the verbs of a custom resource:
  - *define
  - {get: /apis/$ns.example.com/v1, until: {code: 200}, only: [resources.*.verbs]}

a finalizer with no domain draws a warning once:
  - *define
  - *served
  - {post: *widgets, body: *widget, set: {metadata.finalizers: [plain]}}
  - {patch: *w, body: {spec: {size: 2}}}
  - {patch: *w, body: {metadata: {finalizers: null}}, only: []}

the fields behind the scale are checked on a status write:
  - *define
  - *served
  - *create
  - {patch: /apis/$ns.example.com/v1/namespaces/$ns/widgets/w/status, body: {status: {size: -1, selector: 7}}}
  - {patch: /apis/$ns.example.com/v1/namespaces/$ns/widgets/w/status, body: {status: {size: many}}}
  - {patch: *w, body: {spec: {size: 3000000000}}}
  - {put: /apis/$ns.example.com/v1/namespaces/$ns/widgets/w/scale, body: {metadata: {name: w}, spec: {replicas: 4}}, only: [spec]}
  - {patch: /apis/$ns.example.com/v1/namespaces/$ns/widgets/w/scale, body: {spec: {replicas: -1}}, only: [reason]}
  - {patch: /apis/$ns.example.com/v1/namespaces/$ns/widgets/w/scale, type: application/strategic-merge-patch+json, body: {spec: {replicas: 2}}, only: [reason]}

objects stay readable when the storage version moves:
  - *define
  - *served
  - {<<: *create, as: made}
  - patch: /apis/apiextensions.k8s.io/v1/customresourcedefinitions/widgets.$ns.example.com
    body: {spec: {versions: [{<<: *v1, storage: false, served: false}, {<<: *v2, storage: true}]}}
    only: [status.storedVersions]
  - {get: *w, until: {code: 404}, only: []}
  - {get: *w2, same_version: made, as: read}
  - {put: *w2, body: "${read}", same_version: made, only: [apiVersion]}

a new object shows the default status whatever status it was sent with:
  - <<: *define
    set: {spec.versions.0.schema.openAPIV3Schema.properties.status: {type: object, default: {}, properties: {phase: {type: string, default: New}}}}
  - *served
  - {post: *widgets, body: *widget, set: {status: {phase: Done}}, only: [status]}
  - {get: *w, only: [status]}
  - {post: *widgets, body: *widget, set: {metadata.name: x, spec: [odd]}}
