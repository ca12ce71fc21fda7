# What a CustomResourceDefinition may hold, and the table that its printer columns give.
.paths:
  - &crds /apis/apiextensions.k8s.io/v1/customresourcedefinitions
  - &definition /apis/apiextensions.k8s.io/v1/customresourcedefinitions/tools.$ns.example.com
  - &status /apis/apiextensions.k8s.io/v1/customresourcedefinitions/tools.$ns.example.com/status
  - &tools /apis/$ns.example.com/v1/tools
.fields:
  - &root spec.versions.0.schema.openAPIV3Schema
  - &fields spec.versions.0.schema.openAPIV3Schema.properties
  - &columns spec.versions.0.additionalPrinterColumns
.bodies:
  - &int {type: integer}
  - &text {type: string}
  - &free {type: object, x-kubernetes-preserve-unknown-fields: true}
  - &embedded {<<: *free, x-kubernetes-embedded-resource: true}
  - &v1 {name: v1, served: true, storage: true, schema: {openAPIV3Schema: *free}}
  - &v2 {<<: *v1, name: v2, storage: false}
  - &crd
    apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: tools.$ns.example.com}
    spec: {group: $ns.example.com, scope: Cluster, names: {plural: tools, kind: Tool}, versions: [*v1]}
  - &tool {apiVersion: $ns.example.com/v1, kind: Tool, metadata: {name: t}}
  - &webhook {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: {service: {namespace: $ns, name: convert}}}}
.steps:
  - &try {post: "/apis/apiextensions.k8s.io/v1/customresourcedefinitions?dryRun=All", body: *crd}
  - &define {post: *crds, body: *crd, only: []}
  - &established {get: *definition, until: {status.conditions.*.status: ["True", "True"]}, only: []}
  - &served {post: "/apis/$ns.example.com/v1/tools?dryRun=All", body: *tool, until: {code: 201}, only: []}
  - &table
    get: *tools
    headers: {Accept: "application/json;as=Table;v=v1;g=meta.k8s.io"}
    only: [columnDefinitions.*.name, columnDefinitions.*.type, columnDefinitions.*.format, rows.*.cells]
  - &remove {delete: *definition, only: []}

a new definition gains defaults and loses its status:
  - {<<: *try, set: {status: {storedVersions: [v9], acceptedNames: {plural: x, kind: X}}, spec.conversion: *webhook}}

an empty definition names all that it lacks:
  - {<<: *try, set: {spec: {}}}
  - {<<: *try, set: {spec.versions: [{}]}}
  - {<<: *try, set: {spec.names: {plural: tools, kind: A b, shortNames: [""]}, spec.preserveUnknownFields: true}}
  - {<<: *try, set: {spec.versions.0.name: V1}}

a Kubernetes group needs an approval:
  - {<<: *try, set: &protected {metadata: {name: tools.$ns.k8s.io, annotations: {api-approved.kubernetes.io: soon}}, spec.group: $ns.k8s.io}}
  - {<<: *try, set: {<<: *protected, metadata: {name: tools.$ns.k8s.io, annotations: {api-approved.kubernetes.io: "unapproved, a trial"}}}, only: []}
  - {<<: *try, set: {<<: *protected, metadata: {name: tools.$ns.k8s.io, annotations: {api-approved.kubernetes.io: "https://example.com/1"}}}, only: []}

a fault in what versions share is reported once, and otherwise in its version:
  - <<: *try
    set:
      spec.versions:
        - &faulty
          <<: *v1
          schema: {openAPIV3Schema: {type: object, properties: {a: {}}}}
          subresources: {scale: {specReplicasPath: .status.a, labelSelectorPath: .a}}
          additionalPrinterColumns: [{}, {name: A, type: text, format: long, jsonPath: a}]
          selectableFields: [{jsonPath: .b}]
        - {<<: *faulty, name: v2, storage: false}
  - {<<: *try, set: {spec.versions: [*faulty, *v2]}}

a deprecation warning is short printable text on a deprecated version:
  - <<: *try
    set:
      spec.versions:
        - {<<: *v1, deprecationWarning: old}
        - {<<: *v2, deprecated: true, deprecationWarning: ""}
        - {<<: *v2, name: v3, deprecated: true, deprecationWarning: "a\nb"}

selectable fields are distinct declared scalars:
  - <<: *try
    set:
      *fields : {a: *text, ratio: {type: number}, m: {type: object, additionalProperties: *text}, metadata: {type: object, properties: {name: *text}}}
      spec.versions.0.selectableFields: [{jsonPath: .a}, {jsonPath: .a}, {}, {jsonPath: .ratio}, {jsonPath: .m.any}, {jsonPath: "['a']"}, {jsonPath: .metadata.name}]
  - <<: *try
    set:
      *fields : {m: {type: object, additionalProperties: *text}}
      spec.versions.0.selectableFields: [{jsonPath: .m.a}, {jsonPath: .m.b}, {jsonPath: .m.c}, {jsonPath: .m.d}, {jsonPath: .m.e}, {jsonPath: .m.f}, {jsonPath: .m.g}, {jsonPath: .m.h}, {jsonPath: .m.i}]
  - {<<: *try, set: {spec.versions: [*v1, {<<: *v2, selectableFields: [{jsonPath: .a}]}]}}

conversion needs a webhook exactly when it says so:
  - {<<: *try, set: {spec.conversion: {strategy: Webhook}}}
  - {<<: *try, set: {spec.conversion: {<<: *webhook, strategy: Other}}}
  - {<<: *try, set: {spec.conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v2, v2, V], clientConfig: {}}}}}
  - {<<: *try, set: {spec.conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: {url: "http://example.com?a"}}}}}
  - {<<: *try, set: {spec.conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: {url: "https://example.com:port"}}}}}
  - {<<: *try, set: {spec.conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: {service: {port: 0, path: /a//B}}}}}}

some keywords of JSON Schema are refused:
  - <<: *try
    set:
      *fields :
        a: {type: string, id: a, definitions: {b: {type: "null"}}, dependencies: {b: [c]}, patternProperties: {b: *text}, additionalItems: false}
        b: {type: array, items: [*text], uniqueItems: true}
        c: {type: object, x-kubernetes-preserve-unknown-fields: false, properties: {a: *text}, additionalProperties: false}
        d: {type: text}

the root is a plain object:
  - {<<: *try, set: {*root : {type: object, nullable: true, additionalProperties: *text}}}
  - {<<: *try, set: {*root : {type: object, anyOf: [{required: [a]}]}, spec.versions.0.subresources: {status: {}}}}
  - {<<: *try, set: {*fields : {kind: *int, apiVersion: {type: string, default: v1}, metadata: {type: object, description: Mine.}}}}

alternatives only narrow what is declared outside them:
  - <<: *try
    set:
      *root :
        type: object
        properties: {a: {type: array, items: *text}}
        oneOf: [{properties: {b: {minimum: 1}, metadata: {}}}, {description: x, default: {}, nullable: true}]
        not: {properties: {a: {items: {type: string, pattern: "(", x-kubernetes-map-type: atomic}}}}
  - <<: *try
    only: []
    set:
      *fields :
        a: {x-kubernetes-int-or-string: true, anyOf: [*int, *text]}
        b: {x-kubernetes-int-or-string: true, allOf: [{anyOf: [*int, *text]}, {maxLength: 3}]}

embedded resources and int-or-string have their own rules:
  - <<: *try
    set:
      *fields :
        a: {x-kubernetes-embedded-resource: true}
        b: {<<: *embedded, additionalProperties: *text}
        c: {<<: *embedded, properties: {kind: *int, metadata: {type: object, properties: {a: *embedded}}}}
        d: {x-kubernetes-int-or-string: true, x-kubernetes-preserve-unknown-fields: true}

list and map types fit their values:
  - <<: *try
    set:
      *fields :
        a: {type: string, x-kubernetes-list-type: atomic, x-kubernetes-map-type: loose}
        b: {type: array, items: *text, x-kubernetes-list-map-keys: [a]}
        c: {type: array, items: {type: string, nullable: true}, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [a]}
        d: {type: array, x-kubernetes-list-type: set, items: {type: array, items: *text, x-kubernetes-list-type: set}}
        e:
          type: array
          x-kubernetes-list-type: map
          x-kubernetes-list-map-keys: [a, b, c]
          items: {type: object, required: [a], properties: {a: *free, b: {type: string, nullable: true}}}

defaults are checked in lists, embedded resources and metadata:
  - <<: *try
    set:
      *fields :
        a: {type: array, items: *text, default: [1]}
        b: {<<: *embedded, default: {kind: Thing}}
        c: {<<: *embedded, properties: {metadata: {type: object, properties: {name: {type: string, default: a/b}}}}}
        d: {type: object, properties: {a: *int}, default: {a: x, b: 1}}
        e: {x-kubernetes-int-or-string: true, default: true}

an unknown string format earns a warning:
  - {<<: *try, set: {*fields : {a: {type: string, format: postcode}}}}
  - {<<: *try, set: {*fields : {a: {type: integer, format: postcode}, b: {type: string, format: date-time}}}}

an update records each storage version and keeps the group:
  - *define
  - *established
  - {patch: *definition, body: {metadata: {labels: {a: b}}, status: {storedVersions: [v9]}}, only: [metadata.generation, status.storedVersions]}
  - {patch: *definition, body: {spec: {versions: [{<<: *v1, storage: false}, {<<: *v2, storage: true}]}}, only: [metadata.generation, status.storedVersions]}
  - {patch: *definition, body: {spec: {group: other.example.com, names: {plural: others}, versions: [{<<: *v2, storage: true}]}}}
  - {patch: *status, body: {status: {acceptedNames: {plural: Not_Valid}}}}
  - {patch: *status, body: {spec: {scope: Namespaced}, status: {storedVersions: [v2]}}, only: [spec.scope, status.storedVersions]}
  - {patch: *definition, body: {spec: {versions: [{<<: *v2, storage: true}]}}, only: [metadata.generation, status.storedVersions]}
  - {patch: *definition, body: {spec: {conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: {caBundle: Cg==, service: {namespace: $ns, name: convert}}}}}}}
  - delete: /apis/apiextensions.k8s.io/v1/customresourcedefinitions/tools.$ns.example.com?propagationPolicy=Foreground
    only: [metadata.finalizers, metadata.generation, metadata.deletionGracePeriodSeconds, status.conditions.*.reason]

a cell has its column's type or is empty:
  - <<: *define
    set:
      *columns :
        - {name: String, type: string, jsonPath: .value}
        - {name: Integer, type: integer, format: int32, jsonPath: .value}
        - {name: Number, type: number, jsonPath: .value}
        - {name: Boolean, type: boolean, jsonPath: .value}
        - {name: Date, type: date, jsonPath: .value}
  - *served
  - {post: *tools, body: *tool, set: {metadata.name: a, value: text}, only: []}
  - {post: *tools, body: *tool, set: {metadata.name: b, value: 12345678}, only: []}
  - {post: *tools, body: *tool, set: {metadata.name: c, value: -1234567.5}, only: []}
  - {post: *tools, body: *tool, set: {metadata.name: d, value: 0.25}, only: []}
  - {post: *tools, body: *tool, set: {metadata.name: e, value: true}, only: []}
  - {post: *tools, body: *tool, set: {metadata.name: f, value: {b: [1, "<"], a: null}}, only: []}
  - {post: *tools, body: {<<: *tool, metadata: {name: g}, value: null}, only: []}
  - {post: *tools, body: *tool, set: {metadata.name: h, value: ""}, only: []}
  - {post: *tools, body: *tool, set: {metadata.name: i, value: "2999-01-01T00:00:00Z"}, only: []}
  - {post: *tools, body: *tool, set: {metadata.name: j}, only: []}
  - *table
  - *remove

a column shows the first value that its path finds:
  - <<: *define
    set:
      *columns :
        - {name: Escaped, type: string, jsonPath: '.tags.example\.com/tier'}
        - {name: Quoted, type: string, jsonPath: ".tags['example\\.com/tier']"}
        - {name: Unescaped, type: string, jsonPath: ".tags['example.com/tier']"}
        - {name: Last, type: string, jsonPath: ".parts[-1].id"}
        - {name: Beyond, type: string, jsonPath: ".parts[3].id"}
        - {name: Slice, type: string, jsonPath: ".parts[1:].id"}
        - {name: Overlong, type: string, jsonPath: ".parts[1:9].id"}
        - {name: Union, type: string, jsonPath: ".parts[2, 0].id"}
        - {name: Every, type: string, jsonPath: ".parts[*].note"}
        - {name: Wildcard, type: string, jsonPath: .tags.*}
        - {name: Deep, type: string, jsonPath: ..note}
        - {name: Greater, type: string, jsonPath: ".parts[?(@.size > 1)].id"}
        - {name: Unlike, type: string, jsonPath: ".parts[?(@.size > 1.5)].id"}
        - {name: Single, type: string, jsonPath: ".parts[?(@.id != 'a')].id"}
        - {name: Flag, type: string, jsonPath: ".parts[?(@.spare==true)].id"}
        - {name: Exists, type: string, jsonPath: ".parts[?(@.note)].id"}
        - {name: Bracket, type: string, jsonPath: '.parts[?(@.note=="x)]")].id'}
        - {name: Dot, type: string, jsonPath: .}
        - {name: Word, type: string, jsonPath: .tags word}
        - {name: Malformed, type: string, jsonPath: ".parts["}
        - {name: After, type: string, jsonPath: .kind}
  - *served
  - post: *tools
    body: {<<: *tool, tags: {example.com/tier: gold}, parts: [{id: a, size: 1}, {id: b, size: 2, note: "x)]"}, {id: c, size: 3, spare: true}]}
    only: []
  - *table
  - *remove

a table with no printer columns shows the age:
  - *define
  - *served
  - *table
  - *remove
