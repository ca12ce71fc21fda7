# The estimated cost of rules. `within` and `over` stand on the two sides of a rule's budget.
.steps:
  - &try
    post: /apis/apiextensions.k8s.io/v1/customresourcedefinitions?dryRun=All
    only: [details.causes.*.reason, details.causes.*.field]
    body:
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
                  spec: {type: object}
.fields:
  - &spec spec.versions.0.schema.openAPIV3Schema.properties.spec
.schemas:
  - &item
    type: object
    properties:
      s: {type: string, maxLength: 100}
      t: {type: string, maxLength: 50}
      n: {type: integer}
      l: {type: array, items: {type: string, maxLength: 20}, maxItems: 10}
      o: {type: array, items: {type: object, required: [name], properties: {name: {type: string, maxLength: 30}, n: {type: integer}}}, maxItems: 7}
      m: {type: object, maxProperties: 5, additionalProperties: {type: string, maxLength: 40}}
      um: {type: object, additionalProperties: {type: string, maxLength: 4}}

cel-cost-at-the-limit:
  - <<: *try
    set:
      *spec :
        type: object
        properties:
          within: {type: array, maxItems: 119047, items: {<<: *item, x-kubernetes-validations: [rule: "self.s.matches('^[a-z]+')"]}}
          over: {type: array, maxItems: 119048, items: {<<: *item, x-kubernetes-validations: [rule: "self.s.matches('^[a-z]+')"]}}
  - <<: *try
    set:
      *spec :
        type: object
        properties:
          within: {type: array, maxItems: 10706, items: {<<: *item, x-kubernetes-validations: [rule: "self.o.all(x, self.o.exists_one(y, x.name == y.name))"]}}
          over: {type: array, maxItems: 10707, items: {<<: *item, x-kubernetes-validations: [rule: "self.o.all(x, self.o.exists_one(y, x.name == y.name))"]}}
  - <<: *try
    set:
      *spec :
        type: object
        properties:
          within: {type: array, maxItems: 2, items: {<<: *item, x-kubernetes-validations: [rule: "self.um.all(k, self.um[k].contains('a'))"]}}
          over: {type: array, maxItems: 3, items: {<<: *item, x-kubernetes-validations: [rule: "self.um.all(k, self.um[k].contains('a'))"]}}
  - <<: *try
    set:
      *spec :
        type: object
        properties:
          within: {type: array, maxItems: 97087, items: {<<: *item, x-kubernetes-validations: [rule: "self.m.all(k, v, v.contains('a'))"]}}
          over: {type: array, maxItems: 97088, items: {<<: *item, x-kubernetes-validations: [rule: "self.m.all(k, v, v.contains('a'))"]}}
  - <<: *try
    set:
      *spec :
        type: object
        properties:
          within: {type: array, maxItems: 70422, items: {<<: *item, x-kubernetes-validations: [rule: "self.s.replace('ab', 'cde').contains('a')"]}}
          over: {type: array, maxItems: 70423, items: {<<: *item, x-kubernetes-validations: [rule: "self.s.replace('ab', 'cde').contains('a')"]}}
  - <<: *try
    set:
      *spec :
        type: object
        properties:
          within: {type: array, maxItems: 5865, items: {<<: *item, x-kubernetes-validations: [rule: "self.l.join(',').contains(self.t)"]}}
          over: {type: array, maxItems: 5866, items: {<<: *item, x-kubernetes-validations: [rule: "self.l.join(',').contains(self.t)"]}}
  - <<: *try
    set:
      *spec :
        type: object
        properties:
          within: {type: array, maxItems: 94339, items: {<<: *item, x-kubernetes-validations: [rule: "self.s in self.l && self.l.isSorted()"]}}
          over: {type: array, maxItems: 94340, items: {<<: *item, x-kubernetes-validations: [rule: "self.s in self.l && self.l.isSorted()"]}}
  - <<: *try
    set:
      *spec :
        type: object
        properties:
          within: {type: array, maxItems: 147058, items: {<<: *item, x-kubernetes-validations: [rule: "cidr(self.s).containsIP(self.t)"]}}
          over: {type: array, maxItems: 147059, items: {<<: *item, x-kubernetes-validations: [rule: "cidr(self.s).containsIP(self.t)"]}}
  - <<: *try
    set:
      *spec :
        type: object
        properties:
          within: {type: array, maxItems: 7788, items: {<<: *item, x-kubernetes-validations: [rule: "format.dns1123Label().validate(self.s).hasValue()"]}}
          over: {type: array, maxItems: 7789, items: {<<: *item, x-kubernetes-validations: [rule: "format.dns1123Label().validate(self.s).hasValue()"]}}
  - <<: *try
    set:
      *spec :
        type: object
        properties:
          within: {type: array, maxItems: 48780, items: {<<: *item, x-kubernetes-validations: [rule: "sets.equivalent(self.l, self.l)"]}}
          over: {type: array, maxItems: 48781, items: {<<: *item, x-kubernetes-validations: [rule: "sets.equivalent(self.l, self.l)"]}}

cel-cost-without-limits:
  - <<: *try
    set: {*spec : {type: array, items: {type: string}, x-kubernetes-validations: [rule: "self.all(x, x.contains('a'))"]}}
  - <<: *try
    set: {*spec : {type: array, items: {type: string, x-kubernetes-validations: [rule: "self.contains('a')"]}}}
  - <<: *try
    set: {*spec : {type: array, items: {type: integer}, x-kubernetes-validations: [rule: "self.all(x, x > 0)"]}}
  - <<: *try
    set: {*spec : {type: object, additionalProperties: {type: string, x-kubernetes-validations: [rule: "self != 'a'"]}}}

cel-cost-of-a-message:
  - <<: *try
    set: {*spec : {type: integer, x-kubernetes-validations: [{rule: self > 0, messageExpression: "'is ' + string(self)"}]}}
  - <<: *try
    set: {*spec : {type: integer, x-kubernetes-validations: [{rule: self > 0, messageExpression: "'is %d'.format([self])"}]}}

cel-cost-of-a-whole-schema:
  - <<: *try
    set:
      *spec :
        type: array
        items: {type: integer}
        x-kubernetes-validations:
          - rule: self.all(x, x + 0 > 0)
          - rule: self.all(x, x + 1 > 0)
          - rule: self.all(x, x + 2 > 0)
          - rule: self.all(x, x + 3 > 0)
          - rule: self.all(x, x > 4)
          - rule: self.all(x, x > 5)
          - rule: self.all(x, x > 6)
          - rule: self.all(x, x > 7)
          - rule: self.all(x, x > 8)
          - rule: self.all(x, x > 9)
          - rule: self.all(x, x > 10)
          - rule: self.all(x, x > 11)

cel-cost-skips-a-rule-that-does-not-compile:
  - <<: *try
    set: {*spec : {type: array, items: {type: string}, x-kubernetes-validations: [rule: "self.all(x, x.contains('a') && x > 1)"]}}

cel-cost-of-computed-strings:
  - <<: *try
    set: {*spec : {type: string, maxLength: 9, x-kubernetes-validations: [rule: "['a', 'b'].isSorted()"]}}
  - <<: *try
    set: {*spec : {type: string, maxLength: 9, x-kubernetes-validations: [rule: "self.split(',').join('-') == 'a'"]}}
