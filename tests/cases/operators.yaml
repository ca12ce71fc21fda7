# Shapes that operators' definitions use, and a definition on its way out.
.paths:
  - &definition /apis/apiextensions.k8s.io/v1/customresourcedefinitions/widgets.$ns.example.com
  - &w /apis/$ns.example.com/v1/namespaces/$ns/widgets/w
.fields:
  - &fields spec.versions.0.schema.openAPIV3Schema.properties.spec.properties
.bodies:
  - &crd
    apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: widgets.$ns.example.com}
    spec:
      group: $ns.example.com
      scope: Namespaced
      names: {plural: widgets, kind: Widget}
      versions:
        - name: v1
          served: true
          storage: true
          schema:
            openAPIV3Schema:
              type: object
              properties:
                spec: {type: object, properties: {size: {type: integer}}}
  - &widget {apiVersion: $ns.example.com/v1, kind: Widget, metadata: {name: w}, spec: {}}
.steps:
  - &define {post: /apis/apiextensions.k8s.io/v1/customresourcedefinitions, body: *crd, only: []}
  - &try {post: "/apis/$ns.example.com/v1/namespaces/$ns/widgets?dryRun=All", body: *widget, only: [spec]}
  - &served {<<: *try, until: {code: 201}, only: []}

discovery stops offering writes once a definition is being deleted:
  - *define
  - *served
  - {post: /apis/$ns.example.com/v1/namespaces/$ns/widgets, body: *widget, set: {metadata.finalizers: [example.com/hold]}, only: []}
  - {delete: *definition, only: []}
  - {get: /apis/$ns.example.com/v1, until: {resources.0.verbs: [delete, deletecollection, get, list, watch]}, only: [resources.0.verbs]}
  - {patch: *w, body: {spec: {size: 1}}, only: [spec]}
  - {patch: *w, body: {metadata: {finalizers: null}}, only: []}

schemas generated from protobuf and from Java:
  - <<: *define
    set:
      *fields :
        timeout:
          type: string
          x-kubernetes-validations: [{rule: duration(self) >= duration('1ms')}]
        port: {type: integer, maximum: 4294967295, minimum: 0, nullable: true, x-kubernetes-validations: [{rule: 0 < self && self <= 65535}]}
        match:
          type: object
          properties: {exact: {type: string}, prefix: {type: string}}
          oneOf:
            - not: {anyOf: [{required: [exact]}, {required: [prefix]}]}
            - required: [exact]
            - required: [prefix]
        rule:
          type: object
          properties: {name: {type: string}, ref: {type: string}}
          oneOf: [{properties: {name: {}}, required: [name]}, {properties: {ref: {}}, required: [ref]}]
        labels:
          type: object
          maxProperties: 16
          additionalProperties: {type: string, maxLength: 63, x-kubernetes-validations: [{rule: "!self.contains('*')"}]}
          x-kubernetes-validations: [{rule: "self.all(key, key.size() != 0)"}]
        workload:
          type: object
          properties: {address: {type: string, maxLength: 256}, ports: {type: object, maxProperties: 8, additionalProperties: {type: integer}}}
          x-kubernetes-validations:
            - rule: "(has(self.address) ? self.address : '').startsWith('unix://') ? !has(self.ports) : true"
            - rule: "self.?address.orValue('') == '' || !self.address.startsWith('unix://') || self.address.substring(7, 8) in ['/', '@']"
        heap: {type: string, pattern: '^[0-9]+[mMgG]?$'}
        image: {type: string, pattern: '^(?i)[[:alnum:]\p{L}._/-]+(?:\:[\w][\w.-]{0,127})?\z'}
        limit:
          anyOf: [{type: integer}, {type: string}]
          pattern: '^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$'
          x-kubernetes-int-or-string: true
          x-kubernetes-validations: [{rule: "type(self) == int ? self > 0 : isQuantity(self) && quantity(self).isGreaterThan(quantity('0'))"}]
        conditions: {x-kubernetes-preserve-unknown-fields: true}
        params: {type: array, x-kubernetes-list-type: atomic, items: {x-kubernetes-preserve-unknown-fields: true}}
        options: {type: object, additionalProperties: true}
  - *served
  - <<: *try
    set:
      spec: {timeout: 0.5s, port: null, match: {}, rule: {ref: a}, labels: {a: b}, workload: {address: "unix:///a"}, heap: 1G,
        image: "Ré/g:v1", limit: 100m, conditions: [{any: 1}], params: [1, a, {b: [c]}], options: {a: 1, b: {c: d}}}
  - {<<: *try, set: {spec: {timeout: 1us, port: 0, labels: {a: "*"}, workload: {address: "unix://a", ports: {a: 1}}, limit: 0}}}
  - {<<: *try, set: {spec: {timeout: 1d}}}
  - {<<: *try, set: {spec: {workload: {address: "unix://"}}}}
  - {<<: *try, set: {spec: {match: {exact: a, prefix: b}, rule: {}, image: "a b", limit: 1x}}}
