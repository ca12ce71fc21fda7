# The rules of a definition: what is refused when they are defined, and how they see an object.
.paths:
  - &definition /apis/apiextensions.k8s.io/v1/customresourcedefinitions/widgets.$ns.example.com
  - &w /apis/$ns.example.com/v1/namespaces/$ns/widgets/w
.fields:
  - &root-rules spec.versions.0.schema.openAPIV3Schema.x-kubernetes-validations
  - &fields spec.versions.0.schema.openAPIV3Schema.properties.spec.properties
  - &rules spec.versions.0.schema.openAPIV3Schema.properties.spec.x-kubernetes-validations
.bodies:
  - &int {type: integer}
  - &text {type: string, maxLength: 20}
  - &box {type: object, properties: {a: *int}}
  - &set {type: array, maxItems: 9, x-kubernetes-list-type: set, items: *text}
  - &port {type: object, required: [name], properties: {name: *text, port: *int}}
  - &ports {type: array, maxItems: 9, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [name], items: *port}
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
                spec:
                  type: object
                  properties:
                    size: *int
                    ratio: {type: number}
                    color: *text
                    box: *box
                    bag: *box
                    tags: {type: object, maxProperties: 9, additionalProperties: *text}
                    names: *set
                    others: *set
                    ports: *ports
                    port: {x-kubernetes-int-or-string: true}
                    free: {x-kubernetes-preserve-unknown-fields: true}
  - &widget {apiVersion: $ns.example.com/v1, kind: Widget, metadata: {name: w}, spec: {}}
.steps:
  - &define {post: /apis/apiextensions.k8s.io/v1/customresourcedefinitions, body: *crd, only: []}
  - &refused {post: "/apis/apiextensions.k8s.io/v1/customresourcedefinitions?dryRun=All", body: *crd}
  - &accepted {<<: *refused, only: []}
  - &try {post: "/apis/$ns.example.com/v1/namespaces/$ns/widgets?dryRun=All", body: *widget}
  - &served {<<: *try, body: {apiVersion: $ns.example.com/v1, kind: Widget, metadata: {name: warm-up}}, until: {code: 201}, only: []}
  - &create {post: /apis/$ns.example.com/v1/namespaces/$ns/widgets, body: *widget, only: [spec]}

the parts of an entry are checked:
  - {<<: *refused, set: {*rules : [{rule: " "}, {rule: "true", message: " "}, {rule: "true", message: "a\nb"}]}}
  - {<<: *refused, set: {*rules : [{rule: "true &&\ntrue"}]}}
  - {<<: *accepted, set: {*rules : [{rule: "true &&\ntrue", messageExpression: "'a'"}]}}
  - {<<: *refused, set: {*rules : [{rule: "true", messageExpression: " "}, {rule: "true", reason: ""}]}}
  - {<<: *refused, set: {*rules : [{rule: "true", fieldPath: size}, {rule: "true", fieldPath: ".names[0]"}, {rule: "true", fieldPath: .ports.name}, {rule: "true", fieldPath: " "}]}}
  - {<<: *refused, set: {*rules : [{rule: self.missing}, {rule: "true", reason: Because}]}}
  - {<<: *refused, set: {*rules : [{rule: self.missing}], *root-rules : [{rule: "true", reason: Because}]}}
  - {<<: *refused, set: {*rules : [{rule: "true", reason: Because}], *root-rules : [{rule: self.missing}]}}
  - {<<: *refused, set: {*rules : [{rule: self.missing, messageExpression: "1"}]}}
  - {<<: *refused, set: {*rules : [{rule: "true", optionalOldSelf: false}, {rule: oldSelf.size > 1, optionalOldSelf: true}]}}

rules are typed by the schema:
  - <<: *refused
    set:
      *rules :
        - {rule: self.box == self.bag}
        - {rule: self.ratio == 1}
        - {rule: self.port}
        - {rule: has(self.free)}
        - {rule: "self.tags['a'] == 1"}
        - {rule: "self.ports.all(p, p.missing == 1)"}
        - {rule: "self['size'] == 1"}
        - {rule: self.color == null}
        - {rule: size(self.box) == 1}
  - {<<: *refused, set: {*root-rules : [{rule: has(self.metadata.labels)}, {rule: self.metadata.namespace == 'a'}]}}
  - {<<: *refused, set: {*fields : {free: {x-kubernetes-preserve-unknown-fields: true, x-kubernetes-validations: [{rule: "true"}]}}}}
  - {<<: *accepted, set: {*rules : [{rule: self.ratio > 1 && self.size < 1.5}]}}
  - {<<: *accepted, set: {*rules : [{rule: "self.port == 1 || self.port == 'a' || type(self.port) == string"}]}}
  - {<<: *accepted, set: {*rules : [{rule: "self.tags.all(k, v, k != v) && self.?box.a.orValue(1) == 1"}]}}
  - {<<: *accepted, set: {*root-rules : [{rule: "self.kind + self.apiVersion != self.metadata.generateName"}]}}

literals in a rule are checked:
  - {<<: *refused, set: {*rules : [{rule: "self.color.matches('(')"}]}}
  - {<<: *refused, set: {*rules : [{rule: "duration('soon') > duration('1s')"}]}}
  - {<<: *refused, set: {*rules : [{rule: "size([1, 'a']) == 2"}]}}

a default must pass transition rules as a kept and as a new value:
  - {<<: *refused, set: {*fields : {size: {type: integer, default: 1, x-kubernetes-validations: [{rule: self > oldSelf}]}}}}
  - {<<: *refused, set: {*fields : {size: {type: integer, default: 1, x-kubernetes-validations: [{rule: oldSelf.hasValue(), optionalOldSelf: true}]}}}}

values have the types that their schemas give:
  - <<: *define
    set:
      *fields :
        ratio: {type: number, x-kubernetes-validations: [{rule: self / 2.0 == 1.5}]}
        at: {type: string, format: date-time, x-kubernetes-validations: [{rule: "self == timestamp('2024-01-01T00:00:00.000000001Z')"}]}
        day: {type: string, format: date, x-kubernetes-validations: [{rule: self.getDayOfWeek() == 1}]}
        wait: {type: string, format: duration, x-kubernetes-validations: [{rule: "self == duration('48h')"}]}
        blob: {type: string, format: byte, x-kubernetes-validations: [{rule: size(self) == 3}]}
        text: {<<: *text, x-kubernetes-validations: [{rule: size(self) == 3}]}
        port: {x-kubernetes-int-or-string: true, x-kubernetes-validations: [{rule: "type(self) == int ? self > 1 : self == 'http'"}]}
  - *served
  - {<<: *try, only: [], set: {spec: {ratio: 3, at: "2024-01-01T01:00:00.000000001+01:00", day: "2024-01-01", wait: 2d, blob: YQBi, text: "a\0é", port: http}}}
  - {<<: *try, set: {spec: {ratio: 2, at: "2024-01-01T00:00:00Z", day: "2024-01-02", wait: 47h, blob: YQ==, text: a, port: 1}}}

names are escaped and null fields are absent:
  - <<: *define
    set:
      *fields : {a-b: *int, a.b/c: *int, a__b: *int, namespace: *int, if: *int, open: {type: integer, nullable: true, x-kubernetes-validations: [{rule: "false"}]}}
      *rules :
        - {rule: self.a__dash__b + self.a__dot__b__slash__c + self.a__underscores__b + self.__namespace__ + self.namespace + self.__if__ == 6}
        - {rule: "!has(self.open)", fieldPath: "['a.b/c']"}
  - *served
  - {<<: *try, only: [], set: {spec: {a-b: 1, a.b/c: 1, a__b: 1, namespace: 1, if: 1, open: null}}}
  - {<<: *try, set: {spec: {a-b: 1, open: 1}}, says: no such key}

a failure is placed by keys and by fieldPath:
  - <<: *define
    set:
      *fields :
        size: *int
        tags:
          type: object
          maxProperties: 9
          additionalProperties: {<<: *text, x-kubernetes-validations: [{rule: self != 'bad'}]}
          x-kubernetes-validations: [{rule: "!has(self.own)", fieldPath: .own, reason: FieldValueForbidden}]
      *rules :
        - {rule: "!has(self.size)", fieldPath: ".tags['x.y']", reason: FieldValueDuplicate}
        - {rule: "!has(self.size)", messageExpression: "' '", message: the fixed message}
  - *served
  - {<<: *try, set: {spec: {size: 1, tags: {a: bad, own: good}}}, says: the fixed message}

set and map lists are equal in any order:
  - <<: *define
    set: {*rules : [{rule: self.names == self.others, fieldPath: .others}, {rule: self.ports == oldSelf.ports, fieldPath: .ports}]}
  - *served
  - {<<: *create, set: {spec: {names: [a, b], others: [b, a], ports: [{name: a, port: 1}, {name: b}]}}}
  - {patch: *w, body: {spec: {ports: [{name: b}, {name: a, port: 1}]}}, only: [spec]}
  - {patch: *w, body: {spec: {others: [a, c], ports: [{name: b}, {name: a, port: 2}]}}}

a set list on the left decides what equality and concatenation mean:
  - <<: *define
    set:
      *rules :
        - {rule: "self.names == ['b', 'a']", fieldPath: .names}
        - {rule: size(self.names + self.others) == 3, fieldPath: .others}
  - *served
  - {<<: *try, only: [], set: {spec: {names: [a, b], others: [b, c]}}}
  - {<<: *try, set: {spec: {names: [a, c], others: [b, d]}}}

old values follow the keys of a map list and may be optional:
  - <<: *define
    set:
      *fields :
        ports: {<<: *ports, items: {<<: *port, x-kubernetes-validations: [{rule: self.port >= oldSelf.port}]}}
        size: {type: integer, x-kubernetes-validations: [{rule: "self == oldSelf.orValue(0) + 1", optionalOldSelf: true, messageExpression: "oldSelf.hasValue() ? 'count on' : 'start at one'"}]}
  - *served
  - {<<: *try, set: {spec.size: 2}}
  - {<<: *create, set: {spec: {size: 1, ports: [{name: a, port: 5}, {name: b, port: 1}]}}}
  - {patch: *w, body: {spec: {size: 2, ports: [{name: b, port: 2}, {name: c, port: 0}, {name: a, port: 5}]}}, only: [spec]}
  - {patch: *w, body: {spec: {ports: [{name: c, port: 0}, {name: a, port: 4}]}}}

a new rule tolerates old values with a warning until they change:
  - *define
  - *served
  - {<<: *create, set: {spec: {size: 1, names: [bad], color: bad}}}
  - patch: *definition
    type: application/json-patch+json
    only: []
    body:
      - {op: add, path: /spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/color/x-kubernetes-validations, value: [{rule: self != 'bad'}]}
      - {op: add, path: /spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/names/items/x-kubernetes-validations, value: [{rule: self != 'bad'}]}
  - {<<: *try, set: {metadata.name: x, spec.color: bad}, until: {code: 422}}
  - {patch: *w, body: {spec: {size: 2}}}
  - {patch: *w, body: {spec: {names: [bad, good]}}}

a new rule at the root refuses even an update that changes nothing:
  - *define
  - *served
  - {<<: *create, set: {spec.size: 1}}
  - patch: *definition
    type: application/json-patch+json
    only: []
    body: [{op: add, path: /spec/versions/0/schema/openAPIV3Schema/x-kubernetes-validations, value: [{rule: self.spec.size > 1}]}]
  - {<<: *try, set: {metadata.name: x, spec.size: 1}, until: {code: 422}}
  - {patch: *w, body: {}}

an embedded resource shows its type and name, and unknown fields count for equality:
  - <<: *define
    set:
      *fields :
        template:
          type: object
          x-kubernetes-embedded-resource: true
          x-kubernetes-preserve-unknown-fields: true
          x-kubernetes-validations: [{rule: "self.kind == 'Thing' && self.metadata.name == 't'"}, {rule: self == oldSelf, reason: FieldValueForbidden}]
  - *served
  - {<<: *try, set: {spec.template: {apiVersion: v1, kind: Thing, metadata: {name: u}}}}
  - {<<: *create, set: {spec.template: {apiVersion: v1, kind: Thing, metadata: {name: t}, data: 1}}}
  - {patch: *w, body: {spec: {template: {data: 2}}}}
  - {patch: *w, body: {spec: {template: {metadata: {labels: {a: b}}}}}}

long chains of sums and conditionals are rules like any other:
  - <<: *define
    set:
      *rules :
        - rule: "!has(self.size) || (self.size > 0 ? 1 : 0) + (self.size > 1 ? 1 : 0) + (self.size > 2 ? 1 : 0) + (self.size > 3 ? 1 : 0) + (self.size > 4 ? 1 : 0) + (self.size > 5 ? 1 : 0) + (self.size > 6 ? 1 : 0) + (self.size > 7 ? 1 : 0) + (self.size > 8 ? 1 : 0) + (self.size > 9 ? 1 : 0) + (self.size > 10 ? 1 : 0) + (self.size > 11 ? 1 : 0) + (self.size > 12 ? 1 : 0) + (self.size > 13 ? 1 : 0) + (self.size > 14 ? 1 : 0) + (self.size > 15 ? 1 : 0) + (self.size > 16 ? 1 : 0) + (self.size > 17 ? 1 : 0) + (self.size > 18 ? 1 : 0) + (self.size > 19 ? 1 : 0) + (self.size > 20 ? 1 : 0) + (self.size > 21 ? 1 : 0) + (self.size > 22 ? 1 : 0) + (self.size > 23 ? 1 : 0) + (self.size > 24 ? 1 : 0) + (self.size > 25 ? 1 : 0) + (self.size > 26 ? 1 : 0) + (self.size > 27 ? 1 : 0) + (self.size > 28 ? 1 : 0) + (self.size > 29 ? 1 : 0) + (self.size > 30 ? 1 : 0) + (self.size > 31 ? 1 : 0) + (self.size > 32 ? 1 : 0) + (self.size > 33 ? 1 : 0) + (self.size > 34 ? 1 : 0) + (self.size > 35 ? 1 : 0) <= 20"
        - rule: "!has(self.color) || self.color == (self.size == 0 ? 'n0' : self.size == 1 ? 'n1' : self.size == 2 ? 'n2' : self.size == 3 ? 'n3' : self.size == 4 ? 'n4' : self.size == 5 ? 'n5' : self.size == 6 ? 'n6' : self.size == 7 ? 'n7' : self.size == 8 ? 'n8' : self.size == 9 ? 'n9' : self.size == 10 ? 'n10' : self.size == 11 ? 'n11' : self.size == 12 ? 'n12' : self.size == 13 ? 'n13' : self.size == 14 ? 'n14' : self.size == 15 ? 'n15' : self.size == 16 ? 'n16' : self.size == 17 ? 'n17' : self.size == 18 ? 'n18' : self.size == 19 ? 'n19' : self.size == 20 ? 'n20' : self.size == 21 ? 'n21' : self.size == 22 ? 'n22' : self.size == 23 ? 'n23' : self.size == 24 ? 'n24' : self.size == 25 ? 'n25' : self.size == 26 ? 'n26' : self.size == 27 ? 'n27' : self.size == 28 ? 'n28' : self.size == 29 ? 'n29' : self.size == 30 ? 'n30' : self.size == 31 ? 'n31' : self.size == 32 ? 'n32' : self.size == 33 ? 'n33' : self.size == 34 ? 'n34' : self.size == 35 ? 'n35' : 'many')"
  - *served
  - {<<: *try, set: {spec.size: 20, spec.color: n20}, only: [spec]}
  - {<<: *try, set: {spec.size: 35, spec.color: n34}}
