# Messages that programs and test suites match on, as kube-apiserver sends them.

"the message for minLength":
  - {post: /apis/apiextensions.k8s.io/v1/customresourcedefinitions, body: {apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.$ns.example.com}, spec: {group: $ns.example.com, scope: Namespaced, names: {kind: Widget, plural: widgets}, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {f: {type: string, minLength: 2}}}}}}}]}}, only: []}
  - {get: /apis/$ns.example.com/v1/namespaces/$ns/widgets, until: {code: 200}, only: []}
  - {post: '/apis/$ns.example.com/v1/namespaces/$ns/widgets?dryRun=All', body: {apiVersion: $ns.example.com/v1, kind: Widget, metadata: {name: x}, spec: {f: a}}, only: [reason], says: 'spec.f: Invalid value: "a": spec.f in body should be at least 2 chars long'}

"the message for maxLength":
  - {post: /apis/apiextensions.k8s.io/v1/customresourcedefinitions, body: {apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.$ns.example.com}, spec: {group: $ns.example.com, scope: Namespaced, names: {kind: Widget, plural: widgets}, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {f: {type: string, maxLength: 2}}}}}}}]}}, only: []}
  - {get: /apis/$ns.example.com/v1/namespaces/$ns/widgets, until: {code: 200}, only: []}
  - {post: '/apis/$ns.example.com/v1/namespaces/$ns/widgets?dryRun=All', body: {apiVersion: $ns.example.com/v1, kind: Widget, metadata: {name: x}, spec: {f: abc}}, only: [reason], says: 'spec.f: Too long: may not be more than 2 bytes'}

"the message for minimum":
  - {post: /apis/apiextensions.k8s.io/v1/customresourcedefinitions, body: {apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.$ns.example.com}, spec: {group: $ns.example.com, scope: Namespaced, names: {kind: Widget, plural: widgets}, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {f: {type: integer, minimum: 1}}}}}}}]}}, only: []}
  - {get: /apis/$ns.example.com/v1/namespaces/$ns/widgets, until: {code: 200}, only: []}
  - {post: '/apis/$ns.example.com/v1/namespaces/$ns/widgets?dryRun=All', body: {apiVersion: $ns.example.com/v1, kind: Widget, metadata: {name: x}, spec: {f: 0}}, only: [reason], says: 'spec.f: Invalid value: 0: spec.f in body should be greater than or equal to 1'}

"the message for maximum":
  - {post: /apis/apiextensions.k8s.io/v1/customresourcedefinitions, body: {apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.$ns.example.com}, spec: {group: $ns.example.com, scope: Namespaced, names: {kind: Widget, plural: widgets}, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {f: {type: number, maximum: 5}}}}}}}]}}, only: []}
  - {get: /apis/$ns.example.com/v1/namespaces/$ns/widgets, until: {code: 200}, only: []}
  - {post: '/apis/$ns.example.com/v1/namespaces/$ns/widgets?dryRun=All', body: {apiVersion: $ns.example.com/v1, kind: Widget, metadata: {name: x}, spec: {f: 5.5}}, only: [reason], says: 'spec.f: Invalid value: 5.5: spec.f in body should be less than or equal to 5'}

"the message for a pattern":
  - {post: /apis/apiextensions.k8s.io/v1/customresourcedefinitions, body: {apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.$ns.example.com}, spec: {group: $ns.example.com, scope: Namespaced, names: {kind: Widget, plural: widgets}, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {f: {type: string, pattern: ^a+$}}}}}}}]}}, only: []}
  - {get: /apis/$ns.example.com/v1/namespaces/$ns/widgets, until: {code: 200}, only: []}
  - {post: '/apis/$ns.example.com/v1/namespaces/$ns/widgets?dryRun=All', body: {apiVersion: $ns.example.com/v1, kind: Widget, metadata: {name: x}, spec: {f: b}}, only: [reason], says: 'spec.f: Invalid value: "b": spec.f in body should match ''^a+$'''}

"the message for a format":
  - {post: /apis/apiextensions.k8s.io/v1/customresourcedefinitions, body: {apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.$ns.example.com}, spec: {group: $ns.example.com, scope: Namespaced, names: {kind: Widget, plural: widgets}, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {f: {type: string, format: ipv4}}}}}}}]}}, only: []}
  - {get: /apis/$ns.example.com/v1/namespaces/$ns/widgets, until: {code: 200}, only: []}
  - {post: '/apis/$ns.example.com/v1/namespaces/$ns/widgets?dryRun=All', body: {apiVersion: $ns.example.com/v1, kind: Widget, metadata: {name: x}, spec: {f: x}}, only: [reason], says: 'spec.f: Invalid value: "x": spec.f in body must be of type ipv4: "x"'}

"the message for minItems":
  - {post: /apis/apiextensions.k8s.io/v1/customresourcedefinitions, body: {apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.$ns.example.com}, spec: {group: $ns.example.com, scope: Namespaced, names: {kind: Widget, plural: widgets}, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {f: {type: array, minItems: 1, items: {type: string}}}}}}}}]}}, only: []}
  - {get: /apis/$ns.example.com/v1/namespaces/$ns/widgets, until: {code: 200}, only: []}
  - {post: '/apis/$ns.example.com/v1/namespaces/$ns/widgets?dryRun=All', body: {apiVersion: $ns.example.com/v1, kind: Widget, metadata: {name: x}, spec: {f: []}}, only: [reason], says: 'spec.f: Invalid value: 0: spec.f in body should have at least 1 items'}

"the message for maxItems":
  - {post: /apis/apiextensions.k8s.io/v1/customresourcedefinitions, body: {apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.$ns.example.com}, spec: {group: $ns.example.com, scope: Namespaced, names: {kind: Widget, plural: widgets}, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {f: {type: array, maxItems: 1, items: {type: string}}}}}}}}]}}, only: []}
  - {get: /apis/$ns.example.com/v1/namespaces/$ns/widgets, until: {code: 200}, only: []}
  - {post: '/apis/$ns.example.com/v1/namespaces/$ns/widgets?dryRun=All', body: {apiVersion: $ns.example.com/v1, kind: Widget, metadata: {name: x}, spec: {f: [a, b]}}, only: [reason], says: 'spec.f: Too many: 2: must have at most 1 item'}

"the message for oneOf":
  - {post: /apis/apiextensions.k8s.io/v1/customresourcedefinitions, body: {apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.$ns.example.com}, spec: {group: $ns.example.com, scope: Namespaced, names: {kind: Widget, plural: widgets}, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {f: {type: object, properties: {a: {type: string}, b: {type: string}}, oneOf: [{required: [a]}, {required: [b]}]}}}}}}}]}}, only: []}
  - {get: /apis/$ns.example.com/v1/namespaces/$ns/widgets, until: {code: 200}, only: []}
  - {post: '/apis/$ns.example.com/v1/namespaces/$ns/widgets?dryRun=All', body: {apiVersion: $ns.example.com/v1, kind: Widget, metadata: {name: x}, spec: {f: {a: '1', b: '2'}}}, only: [reason], says: '<nil>: Invalid value: "": "spec.f" must validate one and only one schema (oneOf). Found 2 valid alternatives'}

"the message for rules that were skipped":
  - {post: /apis/apiextensions.k8s.io/v1/customresourcedefinitions, body: {apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.$ns.example.com}, spec: {group: $ns.example.com, scope: Namespaced, names: {kind: Widget, plural: widgets}, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {f: {type: string, enum: [a], x-kubernetes-validations: [{rule: self == 'a', message: m}]}}}}}}}]}}, only: []}
  - {get: /apis/$ns.example.com/v1/namespaces/$ns/widgets, until: {code: 200}, only: []}
  - {post: '/apis/$ns.example.com/v1/namespaces/$ns/widgets?dryRun=All', body: {apiVersion: $ns.example.com/v1, kind: Widget, metadata: {name: x}, spec: {f: b}}, only: [reason], says: 'Invalid value: null: some validation rules were not checked because the object was invalid; correct the existing errors to complete validation'}

"the message for a stale update":
  - {post: /api/v1/namespaces/$ns/configmaps, body: {apiVersion: v1, kind: ConfigMap, metadata: {name: x}}, only: []}
  - {put: /api/v1/namespaces/$ns/configmaps/x, body: {apiVersion: v1, kind: ConfigMap, metadata: {name: x, resourceVersion: '1'}}, only: [reason], says: the object has been modified; please apply your changes to the latest version and try again}

"the message for a terminating namespace":
  - {post: /api/v1/namespaces/$ns/configmaps, body: {apiVersion: v1, kind: ConfigMap, metadata: {name: x, finalizers: [a.io/b]}}, only: []}
  - {delete: /api/v1/namespaces/$ns, only: []}
  - {post: /api/v1/namespaces/$ns/configmaps, body: {apiVersion: v1, kind: ConfigMap, metadata: {name: y}}, only: [], says: unable to create new content in namespace}

"the message for a bad name":
  - {post: /api/v1/namespaces/$ns/configmaps, body: {apiVersion: v1, kind: ConfigMap, metadata: {name: Not_A_Name}}, only: [], says: a lowercase RFC 1123 subdomain must consist of}

"the message for a new finalizer on a deleted object":
  - {post: /api/v1/namespaces/$ns/configmaps, body: {apiVersion: v1, kind: ConfigMap, metadata: {name: x, finalizers: [a.io/b]}}, only: []}
  - {delete: /api/v1/namespaces/$ns/configmaps/x, only: []}
  - {patch: /api/v1/namespaces/$ns/configmaps/x, body: {metadata: {finalizers: [a.io/b, a.io/c]}}, only: [reason], says: no new finalizers can be added if the object is being deleted}

"the message for a failed uid precondition":
  - {post: /api/v1/namespaces/$ns/configmaps, body: {apiVersion: v1, kind: ConfigMap, metadata: {name: x}}, only: []}
  - {delete: /api/v1/namespaces/$ns/configmaps/x, body: {preconditions: {uid: '1'}}, only: [reason], says: the UID in the precondition (1) does not match the UID in record}

"the message for a changed cluster IP":
  - {post: /api/v1/namespaces/$ns/services, body: {apiVersion: v1, kind: Service, metadata: {name: x}, spec: {ports: [{port: 80}]}}, only: []}
  - {patch: /api/v1/namespaces/$ns/services/x, body: {spec: {clusterIP: 10.96.200.7, clusterIPs: [10.96.200.7]}}, only: [reason], says: may not change once set}
