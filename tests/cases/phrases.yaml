# The phrases that programs and test suites match on, as kube-apiserver sends them.

the message for each schema keyword:
  - post: /apis/apiextensions.k8s.io/v1/customresourcedefinitions
    only: []
    body:
      apiVersion: apiextensions.k8s.io/v1
      kind: CustomResourceDefinition
      metadata: {name: widgets.$ns.example.com}
      spec:
        group: $ns.example.com
        scope: Namespaced
        names: {kind: Widget, plural: widgets}
        versions:
          - name: v1
            served: true
            storage: true
            subresources: {status: {}}
            schema:
              openAPIV3Schema:
                type: object
                properties:
                  spec:
                    type: object
                    properties: &fields
                      short: {type: string, minLength: 2}
                      long: {type: string, maxLength: 2}
                      longOne: {type: string, maxLength: 1}
                      pattern: {type: string, pattern: ^a+$}
                      ip: {type: string, format: ipv4}
                      time: {type: string, format: date-time}
                      uuid: {type: string, format: uuid}
                      least: {type: integer, minimum: 1}
                      most: {type: number, maximum: 5}
                      above: {type: number, minimum: 0.5, exclusiveMinimum: true}
                      below: {type: integer, maximum: 5, exclusiveMaximum: true}
                      million: {type: integer, maximum: 1000000}
                      wide: {type: integer, format: int32, maximum: 2147483647}
                      huge: {type: number, maximum: 1234567}
                      tiny: {type: number, minimum: 1.0e-05}
                      even: {type: integer, multipleOf: 2}
                      half: {type: number, multipleOf: 0.5}
                      choice: {type: string, enum: [a, b]}
                      number: {type: integer, enum: [1, 2]}
                      flag: {type: boolean, enum: [true]}
                      shape: {type: array, items: {type: string}, enum: [[a]]}
                      few: {type: array, minItems: 1, items: {type: string}}
                      many: {type: array, maxItems: 1, items: {type: string}}
                      manyTwo: {type: array, maxItems: 2, items: {type: string}}
                      sparse: {type: object, minProperties: 1, additionalProperties: {type: string, minLength: 2}}
                      dense: {type: object, maxProperties: 1, additionalProperties: {type: string}}
                      needs: {type: object, required: [a], properties: {a: {type: string}}}
                      closed: {type: object, additionalProperties: false}
                      port: {x-kubernetes-int-or-string: true}
                      one: {type: object, properties: {a: {type: string}, b: {type: string}}, oneOf: [{required: [a]}, {required: [b]}]}
                      any: {type: string, anyOf: [{format: ipv4}, {format: ipv6}]}
                      all: {type: string, allOf: [{minLength: 2}, {pattern: ^a}]}
                      none: {type: string, not: {enum: [a]}}
                      set: {type: array, x-kubernetes-list-type: set, items: {type: string}}
                      map: {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [name, id], items: {type: object, required: [name, id], properties: {name: {type: string}, id: {type: integer}}}}
                      embedded: {type: object, x-kubernetes-embedded-resource: true, x-kubernetes-preserve-unknown-fields: true}
                  status: {type: object, properties: *fields}
  - {post: /apis/$ns.example.com/v1/namespaces/$ns/widgets, body: {apiVersion: $ns.example.com/v1, kind: Widget, metadata: {name: x}}, only: [reason], until: {code: 201}}
  - &change {patch: /apis/$ns.example.com/v1/namespaces/$ns/widgets/x, body: {spec: {short: ab}}, only: [reason, details.causes.*.reason]}
  - {<<: *change, body: {spec: {short: a}}, says: 'spec.short: Invalid value: "a": spec.short in body should be at least 2 chars long'}
  - {<<: *change, body: {spec: {long: abc}}, says: 'spec.long: Too long: may not be more than 2 bytes'}
  - {<<: *change, body: {spec: {longOne: abc}}, says: 'spec.longOne: Too long: may not be more than 1 byte'}
  - {<<: *change, body: {spec: {pattern: b}}, says: 'spec.pattern: Invalid value: "b": spec.pattern in body should match ''^a+$'''}
  - {<<: *change, body: {spec: {pattern: a<b>"c}}, says: 'spec.pattern: Invalid value: "a<b>\"c": spec.pattern in body should match ''^a+$'''}
  - {<<: *change, body: {spec: {pattern: "x\ty"}}, says: 'spec.pattern: Invalid value: "x\ty": spec.pattern in body should match ''^a+$'''}
  - {<<: *change, body: {spec: {ip: x}}, says: 'spec.ip: Invalid value: "x": spec.ip in body must be of type ipv4: "x"'}
  - {<<: *change, body: {spec: {ip: 1}}, says: 'spec.ip: Invalid value: "int64": spec.ip in body must be of type ipv4: "int64"'}
  - {<<: *change, body: {spec: {time: x}}, says: 'spec.time: Invalid value: "x": spec.time in body must be of type date-time: "x"'}
  - {<<: *change, body: {spec: {time: true}}, says: 'spec.time: Invalid value: "": spec.time in body must be of type date-time: ""'}
  - {<<: *change, body: {spec: {uuid: x}}, says: 'spec.uuid: Invalid value: "x": spec.uuid in body must be of type uuid: "x"'}
  - {<<: *change, body: {spec: {least: 0}}, says: 'spec.least: Invalid value: 0: spec.least in body should be greater than or equal to 1'}
  - {<<: *change, body: {spec: {least: x}}, says: 'spec.least: Invalid value: "string": spec.least in body must be of type integer: "string"'}
  - {<<: *change, body: {spec: {least: 1.5}}, says: 'spec.least: Invalid value: "number": spec.least in body must be of type integer: "number"'}
  - {<<: *change, body: {spec: {most: 5.5}}, says: 'spec.most: Invalid value: 5.5: spec.most in body should be less than or equal to 5'}
  - {<<: *change, body: {spec: {most: 6}}, says: 'spec.most: Invalid value: 6: spec.most in body should be less than or equal to 5'}
  - {<<: *change, body: {spec: {above: 0.5}}, says: 'spec.above: Invalid value: 0.5: spec.above in body should be greater than 0.5'}
  - {<<: *change, body: {spec: {below: 5}}, says: 'spec.below: Invalid value: 5: spec.below in body should be less than 5'}
  - {<<: *change, body: {spec: {million: 1000001}}, says: 'spec.million: Invalid value: 1000001: spec.million in body should be less than or equal to 1000000'}
  - {<<: *change, body: {spec: {wide: 2147483648}}, says: 'spec.wide: Invalid value: 2147483648: spec.wide in body should be less than or equal to 2147483647'}
  - {<<: *change, body: {spec: {huge: 1234567.5}}, says: 'spec.huge: Invalid value: 1.2345675e+06: spec.huge in body should be less than or equal to 1.234567e+06'}
  - {<<: *change, body: {spec: {tiny: 1.0e-06}}, says: 'spec.tiny: Invalid value: 1e-06: spec.tiny in body should be greater than or equal to 1e-05'}
  - {<<: *change, body: {spec: {even: 3}}, says: 'spec.even: Invalid value: 3: spec.even in body should be a multiple of 2'}
  - {<<: *change, body: {spec: {half: 0.7}}, says: 'spec.half: Invalid value: 0.7: spec.half in body should be a multiple of 0.5'}
  - {<<: *change, body: {spec: {choice: c}}, says: 'spec.choice: Unsupported value: "c": supported values: "a", "b"'}
  - {<<: *change, body: {spec: {number: 3}}, says: 'spec.number: Unsupported value: 3: supported values: "1", "2"'}
  - {<<: *change, body: {spec: {flag: false}}, says: 'spec.flag: Unsupported value: false: supported values: "true"'}
  - {<<: *change, body: {spec: {shape: [b]}}, says: 'spec.shape: Unsupported value: ["b"]: supported values: "[\"a\"]"'}
  - {<<: *change, body: {spec: {few: []}}, says: 'spec.few: Invalid value: 0: spec.few in body should have at least 1 items'}
  - {<<: *change, body: {spec: {few: {}}}, says: 'spec.few: Invalid value: "object": spec.few in body must be of type array: "object"'}
  - {<<: *change, body: {spec: {many: [a, b]}}, says: 'spec.many: Too many: 2: must have at most 1 item'}
  - {<<: *change, body: {spec: {many: [1]}}, says: 'spec.many[0]: Invalid value: "integer": spec.many[0] in body must be of type string: "integer"'}
  - {<<: *change, body: {spec: {many: [null]}}, says: 'spec.many[0]: Invalid value: "null": spec.many[0] in body must be of type string: "null"'}
  - {<<: *change, body: {spec: {manyTwo: [a, b, c]}}, says: 'spec.manyTwo: Too many: 3: must have at most 2 items'}
  - {<<: *change, body: {spec: {sparse: {}}}, says: 'spec.sparse: Invalid value: 0: spec.sparse in body should have at least 1 properties'}
  - {<<: *change, body: {spec: {sparse: {k: a}}}, says: 'spec.sparse.k: Invalid value: "a": spec.sparse.k in body should be at least 2 chars long'}
  - {<<: *change, body: {spec: {sparse: x}}, says: 'spec.sparse: Invalid value: "string": spec.sparse in body must be of type object: "string"'}
  - {<<: *change, body: {spec: {dense: {a: a, b: b}}}, says: 'spec.dense: Too many: 2: must have at most 1 item'}
  - {<<: *change, body: {spec: {needs: {}}}, says: 'spec.needs.a: Required value'}
  - {<<: *change, body: {spec: {closed: {a: b}}}, says: 'spec.closed: Invalid value: "a": spec.closed.a in body is a forbidden property'}
  - {<<: *change, body: {spec: {port: true}}, says: 'spec.port: Invalid value: "boolean": spec.port in body must be of type integer,string: "boolean"'}
  - {<<: *change, body: {spec: {one: {a: a, b: b}}}, says: '<nil>: Invalid value: "": "spec.one" must validate one and only one schema (oneOf). Found 2 valid alternatives'}
  - {<<: *change, body: {spec: {one: {}}}, says: '[<nil>: Invalid value: "": "spec.one" must validate one and only one schema (oneOf). Found none valid, spec.one.a: Required value]'}
  - {<<: *change, body: {spec: {any: x}}, says: '[<nil>: Invalid value: "": "spec.any" must validate at least one schema (anyOf), spec.any: Invalid value: "x": spec.any in body must be of type ipv4: "x"]'}
  - {<<: *change, body: {spec: {all: a}}, says: '[spec.all: Invalid value: "a": spec.all in body should be at least 2 chars long, <nil>: Invalid value: "": "spec.all" must validate all the schemas (allOf)]'}
  - {<<: *change, body: {spec: {all: b}}, says: '[spec.all: Invalid value: "b": spec.all in body should be at least 2 chars long, spec.all: Invalid value: "b": spec.all in body should match ''^a'', <nil>: Invalid value: "": "spec.all" must validate all the schemas (allOf). None validated]'}
  - {<<: *change, body: {spec: {none: a}}, says: '<nil>: Invalid value: "": "spec.none" must not validate the schema (not)'}
  - {<<: *change, body: {spec: {set: [a, a]}}, says: 'spec.set[1]: Duplicate value: "a"'}
  - {<<: *change, body: {spec: {map: [{name: a, id: 1}, {name: a, id: 1}]}}, says: 'spec.map[1]: Duplicate value: {"id":1,"name":"a"}'}
  - {<<: *change, body: {spec: {map: [a]}}, says: '[spec.map[0]: Invalid value: "string": spec.map[0] in body must be of type object: "string", spec.map[0]: Invalid value: "a": must be an object for an array of list-type map]'}
  - {<<: *change, body: {spec: {embedded: {}}}, says: '[spec.embedded.apiVersion: Required value, spec.embedded.kind: Required value]'}
  - {<<: *change, body: {spec: {embedded: {apiVersion: a/b/c, kind: A}}}, says: 'spec.embedded.apiVersion: Invalid value: "a/b/c": unexpected GroupVersion string: a/b/c'}
  - {<<: *change, body: {spec: {embedded: {apiVersion: v1, kind: a_b}}}, says: 'spec.embedded.kind: Invalid value: "a_b": may have mixed case, but should otherwise match: a DNS-1035 label must consist of lower case alphanumeric characters or ''-'', start with an alphabetic character, and end with an alphanumeric character'}
  - {<<: *change, body: {spec: {embedded: {apiVersion: '', kind: A}}}, says: 'spec.embedded.apiVersion: Invalid value: "": must not be empty'}
  - {<<: *change, patch: /apis/$ns.example.com/v1/namespaces/$ns/widgets/x/status, body: {status: {short: a}}, says: 'status.short: Invalid value: "a": short in body should be at least 2 chars long'}
  - {<<: *change, patch: /apis/$ns.example.com/v1/namespaces/$ns/widgets/x/status, body: {status: {one: {}}}, says: 'status: Invalid value: "": "one" must validate one and only one schema (oneOf)'}
  - {delete: /apis/apiextensions.k8s.io/v1/customresourcedefinitions/widgets.$ns.example.com, only: []}

the message for each form of name:
  - {post: /api/v1/namespaces/$ns/configmaps, body: {metadata: {name: A_}}, only: [reason], says: 'a lowercase RFC 1123 subdomain must consist of lower case alphanumeric characters, ''-'' or ''.'', and must start and end with an alphanumeric character'}
  - {post: /api/v1/namespaces, body: {metadata: {name: A}}, only: [reason], says: 'a lowercase RFC 1123 label must consist of lower case alphanumeric characters or ''-'', and must start and end with an alphanumeric character'}
  - {post: /api/v1/namespaces, body: {metadata: {name: a.b}}, only: [reason], says: must not contain dots}
  - {post: /api/v1/namespaces/$ns/configmaps, body: {metadata: {name: x, labels: {a b: ''}}}, only: [reason], says: 'name part must consist of alphanumeric characters, ''-'', ''_'' or ''.'', and must start and end with an alphanumeric character'}
  - {post: /api/v1/namespaces/$ns/configmaps, body: {metadata: {name: x, labels: {a: c d}}}, only: [reason], says: 'a valid label must be an empty string or consist of alphanumeric characters, ''-'', ''_'' or ''.'', and must start and end with an alphanumeric character'}
  - {post: /api/v1/namespaces/$ns/configmaps, body: {metadata: {name: x, labels: {A_/b: ''}}}, only: [reason], says: prefix part a lowercase RFC 1123 subdomain}
  - {post: /api/v1/namespaces/$ns/configmaps, body: {metadata: {name: x, labels: {a/b/c: ''}}}, only: [reason], says: 'a qualified name must consist of alphanumeric characters, ''-'', ''_'' or ''.'', and must start and end with an alphanumeric character'}
  - {post: /api/v1/namespaces/$ns/configmaps, body: {metadata: {name: x, labels: {/a: ''}}}, only: [reason], says: prefix part must be non-empty}
  - {post: /api/v1/namespaces/$ns/configmaps, body: {metadata: {name: x, labels: {a/: ''}}}, only: [reason], says: name part must be non-empty}
  - {post: /api/v1/namespaces/$ns/configmaps, body: {metadata: {name: x, labels: {bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb: ''}}}, only: [reason], says: name part must be no more than 63 characters}

the messages for failed preconditions and late finalizers:
  - {post: /api/v1/namespaces/$ns/configmaps, body: {metadata: {name: x, finalizers: [a.io/b]}}, only: []}
  - {delete: /api/v1/namespaces/$ns/configmaps/x, body: {preconditions: {resourceVersion: '1'}}, only: [reason], says: the ResourceVersion in the precondition (1) does not match the ResourceVersion in record}
  - {delete: /api/v1/namespaces/$ns/configmaps/x, body: {preconditions: {uid: '1'}}, only: [reason], says: The object might have been deleted and then recreated}
  - {put: /api/v1/namespaces/$ns/configmaps/x, body: {metadata: {name: x, uid: '1'}}, only: [reason], says: 'Precondition failed: UID in precondition: 1, UID in object meta: '}
  - {delete: /api/v1/namespaces/$ns/configmaps/x, only: []}
  - {patch: /api/v1/namespaces/$ns/configmaps/x, body: {metadata: {finalizers: [a.io/d, a.io/c]}}, only: [reason], says: 'found new finalizers []string{"a.io/c", "a.io/d"}'}
  - {patch: /api/v1/namespaces/$ns/configmaps/x, body: {metadata: {finalizers: []}}, only: []}

the message for a bad key of a config map:
  - {post: /api/v1/namespaces/$ns/configmaps, body: {metadata: {name: x}, data: {a b: ''}}, only: [reason], says: "a valid config key must consist of alphanumeric characters, '-', '_' or '.'"}
