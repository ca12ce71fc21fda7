# Server-side apply of keys that a schema does not declare, of fields that turn atomic, and across versions.
# Entries are ordered by time, so they are compared only while managers have acted in alphabetical order.
.definition: &definition /apis/apiextensions.k8s.io/v1/customresourcedefinitions/widgets.$ns.example.com
.define: &define
  post: /apis/apiextensions.k8s.io/v1/customresourcedefinitions
  body:
    metadata: {name: widgets.$ns.example.com}
    spec: {group: $ns.example.com, scope: Namespaced, names: {plural: widgets, kind: Widget}}
  only: []
.v1: &v1 {name: v1, served: true, storage: true}
.x: &x {apiVersion: $ns.example.com/v1, kind: Widget, metadata: {name: x}}
.served: &served {post: "/apis/$ns.example.com/v1/namespaces/$ns/widgets?dryRun=All", body: *x, only: [], until: {code: 201}}
.redefined: &redefined {<<: *served, body: {<<: *x, metadata: {name: other}, mark: m}, until: {mark: m}}
.remove: &remove {delete: *definition, only: []}
.shown: &shown {managed: true, only: [spec, reason, metadata.managedFields, details.causes.*.field]}
.apply: &apply {<<: *shown, type: application/apply-patch+yaml}
.a: &a {<<: *apply, patch: "/apis/$ns.example.com/v1/namespaces/$ns/widgets/x?fieldManager=a"}
.b: &b {<<: *apply, patch: "/apis/$ns.example.com/v1/namespaces/$ns/widgets/x?fieldManager=b"}
.force: &force {<<: *apply, patch: "/apis/$ns.example.com/v1/namespaces/$ns/widgets/x?fieldManager=c&force=true"}
.update: &update {<<: *shown, patch: "/apis/$ns.example.com/v1/namespaces/$ns/widgets/x?fieldManager=u"}
.entry: &entry {manager: old, operation: Apply, fieldsType: FieldsV1}
.string: &string {type: string}
.bare: &bare {type: object}
.closed: &closed {type: object, properties: {a: *string, b: *string}}
.map: &map {type: object, additionalProperties: *string}
.open: &open {type: object, x-kubernetes-preserve-unknown-fields: true}
.keyed: &keyed {type: array, items: {<<: *closed, required: [a]}, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [a]}
.set: &set {type: array, items: *string, x-kubernetes-list-type: set}
.template: &template {metadata: {labels: {app: a}}, spec: {containers: [{name: c, image: i}]}}
.scaler: &scaler {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: d}, maxReplicas: 5}
.cpu: &cpu {type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 50}}}
.scaler1: &scaler1 {apiVersion: autoscaling/v1, kind: HorizontalPodAutoscaler, metadata: {name: x}}
.scaler2: &scaler2 {<<: *scaler1, apiVersion: autoscaling/v2}

nested keys of a bare object are owned though pruned:
  - {<<: *define, set: {spec.versions: [{<<: *v1, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {o: *bare, s: *string}}}}}}]}}
  - *served
  - {<<: *a, body: {<<: *x, spec: {o: {k: {l: [1], m: {z: 1}}}}}}
  - {<<: *a, body: {<<: *x, spec: {s: t}}}
  - *remove

two managers of one pruned key conflict:
  - {<<: *define, set: {spec.versions: [{<<: *v1, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {o: *bare, s: *string}}}}}}]}}
  - *served
  - {<<: *a, body: {<<: *x, spec: {o: {k: 1}}}}
  - {<<: *b, body: {<<: *x, spec: {o: {k: 1}}}}
  - {<<: *b, body: {<<: *x, spec: {o: {l: 1}}}}
  - *remove

bare objects as the values of a map:
  - {<<: *define, set: {spec.versions: [{<<: *v1, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {o: {type: object, additionalProperties: *bare}, s: *string}}}}}}]}}
  - *served
  - {<<: *a, body: {<<: *x, spec: {o: {k: {z: 1}}}}}
  - *remove

an atomic bare object:
  - {<<: *define, set: {spec.versions: [{<<: *v1, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {o: {type: object, x-kubernetes-map-type: atomic}, s: *string}}}}}}]}}
  - *served
  - {<<: *a, body: {<<: *x, spec: {o: {z: 1}}}}
  - *remove

a bare object with empty properties:
  - {<<: *define, set: {spec.versions: [{<<: *v1, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {o: {type: object, properties: {}}, s: *string}}}}}}]}}
  - *served
  - {<<: *a, body: {<<: *x, spec: {o: {z: 1}}}}
  - *remove

a bare object in a keyed list:
  - {<<: *define, set: {spec.versions: [{<<: *v1, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {o: {<<: *keyed, items: {type: object, required: [a], properties: {a: *string, metadata: *bare}}}, s: *string}}}}}}]}}
  - *served
  - {<<: *a, body: {<<: *x, spec: {o: [{a: k, metadata: {name: d, labels: {p: q}}}]}}}
  - *remove

unknown keys in a list below a preserving object:
  - {<<: *define, set: {spec.versions: [{<<: *v1, schema: {openAPIV3Schema: {type: object, properties: {spec: {<<: *open, properties: {o: {type: array, items: *closed}}}}}}}]}}
  - *served
  - {<<: *a, body: {<<: *x, spec: {o: [{a: k, z: 1}], kept: 1}}}
  - *remove

unknown keys two levels below a preserving object:
  - {<<: *define, set: {spec.versions: [{<<: *v1, schema: {openAPIV3Schema: {type: object, properties: {spec: {<<: *open, properties: {p: {type: object, properties: {o: *closed, s: *string}}}}}}}}]}}
  - *served
  - {<<: *a, body: {<<: *x, spec: {p: {o: {a: k, z: 1}, w: 2}}}}
  - *remove

unknown keys in the values of a preserving map:
  - {<<: *define, set: {spec.versions: [{<<: *v1, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {o: {<<: *open, additionalProperties: *closed}, s: *string}}}}}}]}}
  - *served
  - {<<: *a, body: {<<: *x, spec: {o: {k: {a: k, z: 1}}}}}
  - *remove

a bare spec of an embedded resource:
  - {<<: *define, set: {spec.versions: [{<<: *v1, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {o: {type: object, x-kubernetes-embedded-resource: true, properties: {spec: *bare}}, s: *string}}}}}}]}}
  - *served
  - {<<: *a, body: {<<: *x, spec: {o: {apiVersion: v1, kind: K, metadata: {name: e}, spec: {z: 1}}}}}
  - *remove

objects in lists under additionalProperties true:
  - {<<: *define, set: {spec.versions: [{<<: *v1, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {o: {type: object, additionalProperties: true}, s: *string}}}}}}]}}
  - *served
  - {<<: *a, body: {<<: *x, spec: {o: {l: [{z: 1}, 2]}}}}
  - *remove

unknown keys below a root that preserves them:
  - {<<: *define, set: {spec.versions: [{<<: *v1, schema: {openAPIV3Schema: {<<: *open, properties: {spec: *closed}}}}]}}
  - *served
  - {<<: *a, body: {<<: *x, spec: {a: k, z: 1}}}
  - *remove

a struct that turns atomic is shared whole, and can be forced:
  - {<<: *define, set: {spec.versions: [{<<: *v1, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {o: *closed, s: *string}}}}}}]}}
  - *served
  - {<<: *a, body: {<<: *x, spec: {o: {a: k}}}}
  - {<<: *b, body: {<<: *x, spec: {o: {b: k}}}}
  - {patch: *definition, body: {spec: {versions: [{<<: *v1, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {o: {<<: *closed, x-kubernetes-map-type: atomic}, s: *string}}, mark: *string}}}}]}}, only: []}
  - *redefined
  - {<<: *a, body: {<<: *x, spec: {o: {a: k, b: k}}}, only: [spec, reason, details.causes.*.field]}
  - {<<: *force, body: {<<: *x, spec: {o: {a: l}}}}
  - *remove

a map that turns atomic stays when one of two managers leaves:
  - {<<: *define, set: {spec.versions: [{<<: *v1, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {o: *map, s: *string}}}}}}]}}
  - *served
  - {<<: *a, body: {<<: *x, spec: {o: {a: k}}}}
  - {<<: *b, body: {<<: *x, spec: {o: {b: k}}}}
  - {patch: *definition, body: {spec: {versions: [{<<: *v1, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {o: {<<: *map, x-kubernetes-map-type: atomic}, s: *string}}, mark: *string}}}}]}}, only: []}
  - *redefined
  - {<<: *b, body: {<<: *x, spec: {s: t}}}
  - {<<: *a, body: {<<: *x, spec: {s: t}}, only: [spec, reason, details.causes.*.field]}
  - *remove

an update rewrites the owners of a map that turned atomic:
  - {<<: *define, set: {spec.versions: [{<<: *v1, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {o: *map, s: *string}}}}}}]}}
  - *served
  - {<<: *a, body: {<<: *x, spec: {o: {a: k}}}}
  - {patch: *definition, body: {spec: {versions: [{<<: *v1, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {o: {<<: *map, x-kubernetes-map-type: atomic}, s: *string}}, mark: *string}}}}]}}, only: []}
  - *redefined
  - {<<: *update, body: {<<: *x, spec: {s: t}}}
  - {<<: *update, body: {<<: *x, spec: {o: {b: k}}}}
  - *remove

an updater of keys conflicts once the map is atomic:
  - {<<: *define, set: {spec.versions: [{<<: *v1, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {o: *map, s: *string}}}}}}]}}
  - *served
  - {<<: *a, body: {<<: *x, spec: {s: t}}}
  - {<<: *update, body: {<<: *x, spec: {o: {b: k}}}}
  - {patch: *definition, body: {spec: {versions: [{<<: *v1, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {o: {<<: *map, x-kubernetes-map-type: atomic}, s: *string}}, mark: *string}}}}]}}, only: []}
  - *redefined
  - {<<: *a, body: {<<: *x, spec: {o: {a: k}}}}
  - *remove

a set that turns atomic conflicts:
  - {<<: *define, set: {spec.versions: [{<<: *v1, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {o: *set, s: *string}}}}}}]}}
  - *served
  - {<<: *a, body: {<<: *x, spec: {o: [k]}}}
  - {<<: *b, body: {<<: *x, spec: {o: [l]}}}
  - {patch: *definition, body: {spec: {versions: [{<<: *v1, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {o: {type: array, items: *string}, s: *string}}, mark: *string}}}}]}}, only: []}
  - *redefined
  - {<<: *a, body: {<<: *x, spec: {o: [k]}}, only: [spec, reason, details.causes.*.field]}
  - {<<: *force, body: {<<: *x, spec: {o: [m]}}}
  - *remove

the items of a keyed list turn atomic:
  - {<<: *define, set: {spec.versions: [{<<: *v1, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {o: *keyed, s: *string}}}}}}]}}
  - *served
  - {<<: *a, body: {<<: *x, spec: {o: [{a: k, b: l}]}}}
  - {patch: *definition, body: {spec: {versions: [{<<: *v1, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {o: {<<: *keyed, items: {<<: *closed, required: [a], x-kubernetes-map-type: atomic}}, s: *string}}, mark: *string}}}}]}}, only: []}
  - *redefined
  - {<<: *b, body: {<<: *x, spec: {o: [{a: k}]}}}
  - {<<: *b, body: {<<: *x, spec: {o: [{a: m}]}}}
  - *remove

the only manager of a list that turned atomic replaces it:
  - {<<: *define, set: {spec.versions: [{<<: *v1, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {o: *keyed, s: *string}}}}}}]}}
  - *served
  - {<<: *a, body: {<<: *x, spec: {o: [{a: k}, {a: l}]}}}
  - {patch: *definition, body: {spec: {versions: [{<<: *v1, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {o: {type: array, items: *closed}, s: *string}}, mark: *string}}}}]}}, only: []}
  - *redefined
  - {<<: *a, body: {<<: *x, spec: {o: [{a: m}]}}}
  - *remove

an atomic map that turns granular lets others in:
  - {<<: *define, set: {spec.versions: [{<<: *v1, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {o: {<<: *map, x-kubernetes-map-type: atomic}, s: *string}}}}}}]}}
  - *served
  - {<<: *a, body: {<<: *x, spec: {o: {a: k}}}}
  - {patch: *definition, body: {spec: {versions: [{<<: *v1, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {o: *map, s: *string}}, mark: *string}}}}]}}, only: []}
  - *redefined
  - {<<: *b, body: {<<: *x, spec: {o: {a: l, b: k}}}}
  - {<<: *a, body: {<<: *x, spec: {s: t}}, only: [spec, reason, details.causes.*.field]}
  - *remove

restored entries that own a part of a service's selector conflict:
  - {post: /api/v1/namespaces/$ns/services, body: {metadata: {name: x}, spec: {clusterIP: None, selector: {app: a}}}, only: []}
  - {patch: /api/v1/namespaces/$ns/services/x, body: {metadata: {managedFields: [{<<: *entry, apiVersion: v1, fieldsV1: {'f:spec': {'f:selector': {.: {}, 'f:app': {}}}}}]}}, managed: true, only: [metadata.managedFields]}
  - {<<: *apply, patch: "/api/v1/namespaces/$ns/services/x?fieldManager=a", body: {apiVersion: v1, kind: Service, metadata: {name: x}, spec: {selector: {z: b}}}, only: [spec, reason, details.causes.*.field]}

restored entries that own a part of a service's selector can be forced:
  - {post: /api/v1/namespaces/$ns/services, body: {metadata: {name: x}, spec: {clusterIP: None, selector: {app: a}}}, only: []}
  - {patch: /api/v1/namespaces/$ns/services/x, body: {metadata: {managedFields: [{<<: *entry, apiVersion: v1, fieldsV1: {'f:spec': {'f:selector': {.: {}, 'f:app': {}}}}}]}}, managed: true, only: [metadata.managedFields]}
  - {<<: *apply, patch: "/api/v1/namespaces/$ns/services/x?fieldManager=a&force=true", body: {apiVersion: v1, kind: Service, metadata: {name: x}, spec: {selector: {z: b}}}, only: [spec, reason, details.causes.*.field]}

the manager of a restored part of a service's selector may replace the whole:
  - {post: /api/v1/namespaces/$ns/services, body: {metadata: {name: x}, spec: {clusterIP: None, selector: {app: a}}}, only: []}
  - {patch: /api/v1/namespaces/$ns/services/x, body: {metadata: {managedFields: [{<<: *entry, apiVersion: v1, fieldsV1: {'f:spec': {'f:selector': {.: {}, 'f:app': {}}}}}]}}, managed: true, only: [metadata.managedFields]}
  - {<<: *apply, patch: "/api/v1/namespaces/$ns/services/x?fieldManager=old", body: {apiVersion: v1, kind: Service, metadata: {name: x}, spec: {selector: {z: b}}}, only: [spec, reason, details.causes.*.field]}

restored entries that own a part of a node selector conflict:
  - {post: /api/v1/namespaces/$ns/podtemplates, body: {metadata: {name: x}, template: {spec: {containers: [{name: c, image: i}], nodeSelector: {k: a}}}}, only: []}
  - {patch: /api/v1/namespaces/$ns/podtemplates/x, body: {metadata: {managedFields: [{<<: *entry, apiVersion: v1, fieldsV1: {'f:template': {'f:spec': {'f:nodeSelector': {'f:k': {}}}}}}]}}, managed: true, only: [metadata.managedFields]}
  - {<<: *apply, patch: "/api/v1/namespaces/$ns/podtemplates/x?fieldManager=a", body: {apiVersion: v1, kind: PodTemplate, metadata: {name: x}, template: {spec: {nodeSelector: {z: b}}}}, only: [template, reason, details.causes.*.field]}

restored entries that own a part of a node selector can be forced:
  - {post: /api/v1/namespaces/$ns/podtemplates, body: {metadata: {name: x}, template: {spec: {containers: [{name: c, image: i}], nodeSelector: {k: a}}}}, only: []}
  - {patch: /api/v1/namespaces/$ns/podtemplates/x, body: {metadata: {managedFields: [{<<: *entry, apiVersion: v1, fieldsV1: {'f:template': {'f:spec': {'f:nodeSelector': {'f:k': {}}}}}}]}}, managed: true, only: [metadata.managedFields]}
  - {<<: *apply, patch: "/api/v1/namespaces/$ns/podtemplates/x?fieldManager=a&force=true", body: {apiVersion: v1, kind: PodTemplate, metadata: {name: x}, template: {spec: {nodeSelector: {z: b}}}}, only: [template, reason, details.causes.*.field]}

the manager of a restored part of a node selector may replace the whole:
  - {post: /api/v1/namespaces/$ns/podtemplates, body: {metadata: {name: x}, template: {spec: {containers: [{name: c, image: i}], nodeSelector: {k: a}}}}, only: []}
  - {patch: /api/v1/namespaces/$ns/podtemplates/x, body: {metadata: {managedFields: [{<<: *entry, apiVersion: v1, fieldsV1: {'f:template': {'f:spec': {'f:nodeSelector': {'f:k': {}}}}}}]}}, managed: true, only: [metadata.managedFields]}
  - {<<: *apply, patch: "/api/v1/namespaces/$ns/podtemplates/x?fieldManager=old", body: {apiVersion: v1, kind: PodTemplate, metadata: {name: x}, template: {spec: {nodeSelector: {z: b}}}}, only: [template, reason, details.causes.*.field]}

restored entries that own a part of tolerations conflict:
  - {post: /api/v1/namespaces/$ns/podtemplates, body: {metadata: {name: x}, template: {spec: {containers: [{name: c, image: i}], tolerations: [{key: k, operator: Exists}]}}}, only: []}
  - {patch: /api/v1/namespaces/$ns/podtemplates/x, body: {metadata: {managedFields: [{<<: *entry, apiVersion: v1, fieldsV1: {'f:template': {'f:spec': {'f:tolerations': {'k:{"key":"k"}': {}}}}}}]}}, managed: true, only: [metadata.managedFields]}
  - {<<: *apply, patch: "/api/v1/namespaces/$ns/podtemplates/x?fieldManager=a", body: {apiVersion: v1, kind: PodTemplate, metadata: {name: x}, template: {spec: {tolerations: [{key: z, operator: Exists}]}}}, only: [template, reason, details.causes.*.field]}

restored entries that own a part of tolerations can be forced:
  - {post: /api/v1/namespaces/$ns/podtemplates, body: {metadata: {name: x}, template: {spec: {containers: [{name: c, image: i}], tolerations: [{key: k, operator: Exists}]}}}, only: []}
  - {patch: /api/v1/namespaces/$ns/podtemplates/x, body: {metadata: {managedFields: [{<<: *entry, apiVersion: v1, fieldsV1: {'f:template': {'f:spec': {'f:tolerations': {'k:{"key":"k"}': {}}}}}}]}}, managed: true, only: [metadata.managedFields]}
  - {<<: *apply, patch: "/api/v1/namespaces/$ns/podtemplates/x?fieldManager=a&force=true", body: {apiVersion: v1, kind: PodTemplate, metadata: {name: x}, template: {spec: {tolerations: [{key: z, operator: Exists}]}}}, only: [template, reason, details.causes.*.field]}

the manager of a restored part of tolerations may replace the whole:
  - {post: /api/v1/namespaces/$ns/podtemplates, body: {metadata: {name: x}, template: {spec: {containers: [{name: c, image: i}], tolerations: [{key: k, operator: Exists}]}}}, only: []}
  - {patch: /api/v1/namespaces/$ns/podtemplates/x, body: {metadata: {managedFields: [{<<: *entry, apiVersion: v1, fieldsV1: {'f:template': {'f:spec': {'f:tolerations': {'k:{"key":"k"}': {}}}}}}]}}, managed: true, only: [metadata.managedFields]}
  - {<<: *apply, patch: "/api/v1/namespaces/$ns/podtemplates/x?fieldManager=old", body: {apiVersion: v1, kind: PodTemplate, metadata: {name: x}, template: {spec: {tolerations: [{key: z, operator: Exists}]}}}, only: [template, reason, details.causes.*.field]}

restored entries that own a part of a container's arguments conflict:
  - {post: /api/v1/namespaces/$ns/podtemplates, body: {metadata: {name: x}, template: {spec: {containers: [{name: c, image: i, args: [k]}]}}}, only: []}
  - {patch: /api/v1/namespaces/$ns/podtemplates/x, body: {metadata: {managedFields: [{<<: *entry, apiVersion: v1, fieldsV1: {'f:template': {'f:spec': {'f:containers': {'k:{"name":"c"}': {'f:args': {'v:"k"': {}}}}}}}}]}}, managed: true, only: [metadata.managedFields]}
  - {<<: *apply, patch: "/api/v1/namespaces/$ns/podtemplates/x?fieldManager=a", body: {apiVersion: v1, kind: PodTemplate, metadata: {name: x}, template: {spec: {containers: [{name: c, args: [z]}]}}}, only: [template, reason, details.causes.*.field]}

restored entries that own a part of a container's arguments can be forced:
  - {post: /api/v1/namespaces/$ns/podtemplates, body: {metadata: {name: x}, template: {spec: {containers: [{name: c, image: i, args: [k]}]}}}, only: []}
  - {patch: /api/v1/namespaces/$ns/podtemplates/x, body: {metadata: {managedFields: [{<<: *entry, apiVersion: v1, fieldsV1: {'f:template': {'f:spec': {'f:containers': {'k:{"name":"c"}': {'f:args': {'v:"k"': {}}}}}}}}]}}, managed: true, only: [metadata.managedFields]}
  - {<<: *apply, patch: "/api/v1/namespaces/$ns/podtemplates/x?fieldManager=a&force=true", body: {apiVersion: v1, kind: PodTemplate, metadata: {name: x}, template: {spec: {containers: [{name: c, args: [z]}]}}}, only: [template, reason, details.causes.*.field]}

the manager of a restored part of a container's arguments may replace the whole:
  - {post: /api/v1/namespaces/$ns/podtemplates, body: {metadata: {name: x}, template: {spec: {containers: [{name: c, image: i, args: [k]}]}}}, only: []}
  - {patch: /api/v1/namespaces/$ns/podtemplates/x, body: {metadata: {managedFields: [{<<: *entry, apiVersion: v1, fieldsV1: {'f:template': {'f:spec': {'f:containers': {'k:{"name":"c"}': {'f:args': {'v:"k"': {}}}}}}}}]}}, managed: true, only: [metadata.managedFields]}
  - {<<: *apply, patch: "/api/v1/namespaces/$ns/podtemplates/x?fieldManager=old", body: {apiVersion: v1, kind: PodTemplate, metadata: {name: x}, template: {spec: {containers: [{name: c, args: [z]}]}}}, only: [template, reason, details.causes.*.field]}

restored entries that own a part of a budget's selector conflict:
  - {post: /apis/policy/v1/namespaces/$ns/poddisruptionbudgets, body: {metadata: {name: x}, spec: {selector: {matchLabels: {k: a}}}}, only: []}
  - {patch: /apis/policy/v1/namespaces/$ns/poddisruptionbudgets/x, body: {metadata: {managedFields: [{<<: *entry, apiVersion: policy/v1, fieldsV1: {'f:spec': {'f:selector': {'f:matchLabels': {'f:k': {}}}}}}]}}, managed: true, only: [metadata.managedFields]}
  - {<<: *apply, patch: "/apis/policy/v1/namespaces/$ns/poddisruptionbudgets/x?fieldManager=a", body: {apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: x}, spec: {selector: {matchLabels: {z: b}}}}, only: [spec, reason, details.causes.*.field]}

restored entries that own a part of a budget's selector can be forced:
  - {post: /apis/policy/v1/namespaces/$ns/poddisruptionbudgets, body: {metadata: {name: x}, spec: {selector: {matchLabels: {k: a}}}}, only: []}
  - {patch: /apis/policy/v1/namespaces/$ns/poddisruptionbudgets/x, body: {metadata: {managedFields: [{<<: *entry, apiVersion: policy/v1, fieldsV1: {'f:spec': {'f:selector': {'f:matchLabels': {'f:k': {}}}}}}]}}, managed: true, only: [metadata.managedFields]}
  - {<<: *apply, patch: "/apis/policy/v1/namespaces/$ns/poddisruptionbudgets/x?fieldManager=a&force=true", body: {apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: x}, spec: {selector: {matchLabels: {z: b}}}}, only: [spec, reason, details.causes.*.field]}

the manager of a restored part of a budget's selector may replace the whole:
  - {post: /apis/policy/v1/namespaces/$ns/poddisruptionbudgets, body: {metadata: {name: x}, spec: {selector: {matchLabels: {k: a}}}}, only: []}
  - {patch: /apis/policy/v1/namespaces/$ns/poddisruptionbudgets/x, body: {metadata: {managedFields: [{<<: *entry, apiVersion: policy/v1, fieldsV1: {'f:spec': {'f:selector': {'f:matchLabels': {'f:k': {}}}}}}]}}, managed: true, only: [metadata.managedFields]}
  - {<<: *apply, patch: "/apis/policy/v1/namespaces/$ns/poddisruptionbudgets/x?fieldManager=old", body: {apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: x}, spec: {selector: {matchLabels: {z: b}}}}, only: [spec, reason, details.causes.*.field]}

restored entries that own a part of a role's rules conflict:
  - {post: /apis/rbac.authorization.k8s.io/v1/namespaces/$ns/roles, body: {metadata: {name: x}, rules: [{apiGroups: [''], resources: [pods], verbs: [get]}]}, only: []}
  - {patch: /apis/rbac.authorization.k8s.io/v1/namespaces/$ns/roles/x, body: {metadata: {managedFields: [{<<: *entry, apiVersion: rbac.authorization.k8s.io/v1, fieldsV1: {'f:rules': {'i:0': {}}}}]}}, managed: true, only: [metadata.managedFields]}
  - {<<: *apply, patch: "/apis/rbac.authorization.k8s.io/v1/namespaces/$ns/roles/x?fieldManager=a", body: {apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: x}, rules: [{apiGroups: [''], resources: [pods], verbs: [list]}]}, only: [rules, reason, details.causes.*.field]}

restored entries that own a part of a role's rules can be forced:
  - {post: /apis/rbac.authorization.k8s.io/v1/namespaces/$ns/roles, body: {metadata: {name: x}, rules: [{apiGroups: [''], resources: [pods], verbs: [get]}]}, only: []}
  - {patch: /apis/rbac.authorization.k8s.io/v1/namespaces/$ns/roles/x, body: {metadata: {managedFields: [{<<: *entry, apiVersion: rbac.authorization.k8s.io/v1, fieldsV1: {'f:rules': {'i:0': {}}}}]}}, managed: true, only: [metadata.managedFields]}
  - {<<: *apply, patch: "/apis/rbac.authorization.k8s.io/v1/namespaces/$ns/roles/x?fieldManager=a&force=true", body: {apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: x}, rules: [{apiGroups: [''], resources: [pods], verbs: [list]}]}, only: [rules, reason, details.causes.*.field]}

the manager of a restored part of a role's rules may replace the whole:
  - {post: /apis/rbac.authorization.k8s.io/v1/namespaces/$ns/roles, body: {metadata: {name: x}, rules: [{apiGroups: [''], resources: [pods], verbs: [get]}]}, only: []}
  - {patch: /apis/rbac.authorization.k8s.io/v1/namespaces/$ns/roles/x, body: {metadata: {managedFields: [{<<: *entry, apiVersion: rbac.authorization.k8s.io/v1, fieldsV1: {'f:rules': {'i:0': {}}}}]}}, managed: true, only: [metadata.managedFields]}
  - {<<: *apply, patch: "/apis/rbac.authorization.k8s.io/v1/namespaces/$ns/roles/x?fieldManager=old", body: {apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: x}, rules: [{apiGroups: [''], resources: [pods], verbs: [list]}]}, only: [rules, reason, details.causes.*.field]}

restored entries that own a part of a service account's pull secrets conflict:
  - {post: /api/v1/namespaces/$ns/serviceaccounts, body: {metadata: {name: x}, imagePullSecrets: [{name: k}]}, only: []}
  - {patch: /api/v1/namespaces/$ns/serviceaccounts/x, body: {metadata: {managedFields: [{<<: *entry, apiVersion: v1, fieldsV1: {'f:imagePullSecrets': {'k:{"name":"k"}': {.: {}, 'f:name': {}}}}}]}}, managed: true, only: [metadata.managedFields]}
  - {<<: *apply, patch: "/api/v1/namespaces/$ns/serviceaccounts/x?fieldManager=a", body: {apiVersion: v1, kind: ServiceAccount, metadata: {name: x}, imagePullSecrets: [{name: z}]}, only: [imagePullSecrets, reason, details.causes.*.field]}

restored entries that own a part of a service account's pull secrets can be forced:
  - {post: /api/v1/namespaces/$ns/serviceaccounts, body: {metadata: {name: x}, imagePullSecrets: [{name: k}]}, only: []}
  - {patch: /api/v1/namespaces/$ns/serviceaccounts/x, body: {metadata: {managedFields: [{<<: *entry, apiVersion: v1, fieldsV1: {'f:imagePullSecrets': {'k:{"name":"k"}': {.: {}, 'f:name': {}}}}}]}}, managed: true, only: [metadata.managedFields]}
  - {<<: *apply, patch: "/api/v1/namespaces/$ns/serviceaccounts/x?fieldManager=a&force=true", body: {apiVersion: v1, kind: ServiceAccount, metadata: {name: x}, imagePullSecrets: [{name: z}]}, only: [imagePullSecrets, reason, details.causes.*.field]}

the manager of a restored part of a service account's pull secrets may replace the whole:
  - {post: /api/v1/namespaces/$ns/serviceaccounts, body: {metadata: {name: x}, imagePullSecrets: [{name: k}]}, only: []}
  - {patch: /api/v1/namespaces/$ns/serviceaccounts/x, body: {metadata: {managedFields: [{<<: *entry, apiVersion: v1, fieldsV1: {'f:imagePullSecrets': {'k:{"name":"k"}': {.: {}, 'f:name': {}}}}}]}}, managed: true, only: [metadata.managedFields]}
  - {<<: *apply, patch: "/api/v1/namespaces/$ns/serviceaccounts/x?fieldManager=old", body: {apiVersion: v1, kind: ServiceAccount, metadata: {name: x}, imagePullSecrets: [{name: z}]}, only: [imagePullSecrets, reason, details.causes.*.field]}

a target dropped in v1 stays for its owner in v2:
  - {<<: *apply, patch: "/apis/autoscaling/v1/namespaces/$ns/horizontalpodautoscalers/x?fieldManager=a", body: {<<: *scaler1, spec: {<<: *scaler, targetCPUUtilizationPercentage: 50}}}
  - {<<: *apply, patch: "/apis/autoscaling/v2/namespaces/$ns/horizontalpodautoscalers/x?fieldManager=b", body: {<<: *scaler2, spec: {<<: *scaler, metrics: [*cpu]}}}
  - {<<: *apply, patch: "/apis/autoscaling/v1/namespaces/$ns/horizontalpodautoscalers/x?fieldManager=a", body: {<<: *scaler1, spec: {<<: *scaler}}, only: [spec, reason, details.causes.*.field]}

metrics dropped in v2 stay for their owner in v1:
  - {<<: *apply, patch: "/apis/autoscaling/v2/namespaces/$ns/horizontalpodautoscalers/x?fieldManager=a", body: {<<: *scaler2, spec: {<<: *scaler, metrics: [*cpu]}}}
  - {<<: *apply, patch: "/apis/autoscaling/v1/namespaces/$ns/horizontalpodautoscalers/x?fieldManager=b", body: {<<: *scaler1, spec: {<<: *scaler, targetCPUUtilizationPercentage: 50}}}
  - {<<: *apply, patch: "/apis/autoscaling/v2/namespaces/$ns/horizontalpodautoscalers/x?fieldManager=a", body: {<<: *scaler2, spec: {<<: *scaler}}, only: [spec, reason, details.causes.*.field]}

metrics that the other version does not own are dropped:
  - {<<: *apply, patch: "/apis/autoscaling/v2/namespaces/$ns/horizontalpodautoscalers/x?fieldManager=a", body: {<<: *scaler2, spec: {<<: *scaler, metrics: [*cpu]}}}
  - {<<: *apply, patch: "/apis/autoscaling/v1/namespaces/$ns/horizontalpodautoscalers/x?fieldManager=b", body: {<<: *scaler1, spec: {<<: *scaler}}}
  - {<<: *apply, patch: "/apis/autoscaling/v2/namespaces/$ns/horizontalpodautoscalers/x?fieldManager=a", body: {<<: *scaler2, spec: {<<: *scaler}}, only: [spec, reason, details.causes.*.field]}

a manager that moves to v2 drops its target:
  - {<<: *apply, patch: "/apis/autoscaling/v1/namespaces/$ns/horizontalpodautoscalers/x?fieldManager=a", body: {<<: *scaler1, spec: {<<: *scaler, targetCPUUtilizationPercentage: 50}}}
  - {<<: *apply, patch: "/apis/autoscaling/v2/namespaces/$ns/horizontalpodautoscalers/x?fieldManager=a", body: {<<: *scaler2, spec: {<<: *scaler}}}

a manager that moves to v1 drops its metrics:
  - {<<: *apply, patch: "/apis/autoscaling/v2/namespaces/$ns/horizontalpodautoscalers/x?fieldManager=a", body: {<<: *scaler2, spec: {<<: *scaler, metrics: [*cpu]}}}
  - {<<: *apply, patch: "/apis/autoscaling/v1/namespaces/$ns/horizontalpodautoscalers/x?fieldManager=a", body: {<<: *scaler1, spec: {<<: *scaler}}}

a manager that moves to v2 keeps what it restates:
  - {<<: *apply, patch: "/apis/autoscaling/v1/namespaces/$ns/horizontalpodautoscalers/x?fieldManager=a", body: {<<: *scaler1, spec: {<<: *scaler, targetCPUUtilizationPercentage: 50}}}
  - {<<: *apply, patch: "/apis/autoscaling/v2/namespaces/$ns/horizontalpodautoscalers/x?fieldManager=a", body: {<<: *scaler2, spec: {<<: *scaler, metrics: [*cpu]}}}

a manager that moves to v1 keeps what it restates:
  - {<<: *apply, patch: "/apis/autoscaling/v2/namespaces/$ns/horizontalpodautoscalers/x?fieldManager=a", body: {<<: *scaler2, spec: {<<: *scaler, metrics: [*cpu]}}}
  - {<<: *apply, patch: "/apis/autoscaling/v1/namespaces/$ns/horizontalpodautoscalers/x?fieldManager=a", body: {<<: *scaler1, spec: {<<: *scaler, targetCPUUtilizationPercentage: 50}}}

a manager that moves drops a field of the same name:
  - {<<: *apply, patch: "/apis/autoscaling/v1/namespaces/$ns/horizontalpodautoscalers/x?fieldManager=a", body: {<<: *scaler1, spec: {<<: *scaler, minReplicas: 2, targetCPUUtilizationPercentage: 50}}}
  - {<<: *apply, patch: "/apis/autoscaling/v2/namespaces/$ns/horizontalpodautoscalers/x?fieldManager=a", body: {<<: *scaler2, spec: {<<: *scaler, metrics: [*cpu]}}}

a field of the same name stays for its owner in another version:
  - {<<: *apply, patch: "/apis/autoscaling/v1/namespaces/$ns/horizontalpodautoscalers/x?fieldManager=a", body: {<<: *scaler1, spec: {<<: *scaler, minReplicas: 2, targetCPUUtilizationPercentage: 50}}}
  - {<<: *apply, patch: "/apis/autoscaling/v2/namespaces/$ns/horizontalpodautoscalers/x?fieldManager=b", body: {<<: *scaler2, spec: {<<: *scaler, minReplicas: 2}}}
  - {<<: *apply, patch: "/apis/autoscaling/v1/namespaces/$ns/horizontalpodautoscalers/x?fieldManager=a", body: {<<: *scaler1, spec: {<<: *scaler, targetCPUUtilizationPercentage: 50}}, only: [spec, reason, details.causes.*.field]}

a target conflicts with the metrics of another version:
  - {<<: *apply, patch: "/apis/autoscaling/v2/namespaces/$ns/horizontalpodautoscalers/x?fieldManager=a", body: {<<: *scaler2, spec: {<<: *scaler, metrics: [*cpu]}}}
  - {<<: *apply, patch: "/apis/autoscaling/v1/namespaces/$ns/horizontalpodautoscalers/x?fieldManager=b", body: {<<: *scaler1, spec: {<<: *scaler, targetCPUUtilizationPercentage: 60}}}

versions without a webhook share their fields:
  - {<<: *define, set: {spec.versions: [{<<: *v1, schema: {openAPIV3Schema: {type: object, properties: {spec: *closed, mark: *string}}}}, {name: v2, served: true, storage: false, schema: {openAPIV3Schema: {type: object, properties: {spec: *closed, mark: *string}}}}]}}
  - *served
  - {<<: *apply, patch: "/apis/$ns.example.com/v2/namespaces/$ns/widgets/x?fieldManager=a", body: {<<: *x, apiVersion: $ns.example.com/v2, spec: {a: k, b: k}}}
  - {<<: *b, body: {<<: *x, spec: {a: k}}}
  - {<<: *a, body: {<<: *x, spec: {}}, only: [spec, reason, details.causes.*.field]}
  - *remove
