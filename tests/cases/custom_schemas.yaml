# What a definition's schema does to objects: pruning, defaults, value constraints, formats and ratcheting.
.fields:
  - &fields spec.versions.0.schema.openAPIV3Schema.properties.spec.properties
  - &root spec.versions.0.schema.openAPIV3Schema
.steps:
  - &define
    post: /apis/apiextensions.k8s.io/v1/customresourcedefinitions
    only: []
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
            subresources: {status: {}}
            schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object}}}}
  - &try
    post: /apis/$ns.example.com/v1/namespaces/$ns/widgets?dryRun=All
    body: &widget {apiVersion: $ns.example.com/v1, kind: Widget, metadata: {name: w}}
  - &served {<<: *try, until: {code: 201}, only: []}
  - &create {post: /apis/$ns.example.com/v1/namespaces/$ns/widgets, body: *widget, only: []}
  - &change {patch: "/apis/$ns.example.com/v1/namespaces/$ns/widgets/w?dryRun=All"}
  - &change-status {patch: "/apis/$ns.example.com/v1/namespaces/$ns/widgets/w/status?dryRun=All"}

each format takes what Kubernetes takes:
  - <<: *define
    set:
      *fields :
        bsonobjectid: {type: array, items: {type: string, format: bsonobjectid}}
        byte: {type: array, items: {type: string, format: byte}}
        cidr: {type: array, items: {type: string, format: cidr}}
        creditcard: {type: array, items: {type: string, format: creditcard}}
        date: {type: array, items: {type: string, format: date}}
        date-time: {type: array, items: {type: string, format: date-time}}
        duration: {type: array, items: {type: string, format: duration}}
        email: {type: array, items: {type: string, format: email}}
        hexcolor: {type: array, items: {type: string, format: hexcolor}}
        hostname: {type: array, items: {type: string, format: hostname}}
        ipv4: {type: array, items: {type: string, format: ipv4}}
        ipv6: {type: array, items: {type: string, format: ipv6}}
        isbn: {type: array, items: {type: string, format: isbn}}
        isbn10: {type: array, items: {type: string, format: isbn10}}
        isbn13: {type: array, items: {type: string, format: isbn13}}
        k8s-short-name: {type: array, items: {type: string, format: k8s-short-name}}
        k8s-long-name: {type: array, items: {type: string, format: k8s-long-name}}
        mac: {type: array, items: {type: string, format: mac}}
        password: {type: array, items: {type: string, format: password}}
        rgbcolor: {type: array, items: {type: string, format: rgbcolor}}
        ssn: {type: array, items: {type: string, format: ssn}}
        uri: {type: array, items: {type: string, format: uri}}
        uuid: {type: array, items: {type: string, format: uuid}}
        uuid3: {type: array, items: {type: string, format: uuid3}}
        uuid4: {type: array, items: {type: string, format: uuid4}}
        uuid5: {type: array, items: {type: string, format: uuid5}}
  - *served
  - {<<: *try, set: {spec: {bsonobjectid: [507f1f77bcf86cd799439011, 507f1f77bcf86cd79943901, z07f1f77bcf86cd799439011]}}}
  - {<<: *try, set: {spec: {"byte": ["", "aGk=", "aGk", "aG==", "a===", "aGk=\n", "a-_=", "===="]}}}
  - {<<: *try, set: {spec: {cidr: [10.0.0.1/8, 010.0.0.0/08, '::/0', 10.0.0.0/33, '::1/129', 10.0.0.0]}}}
  - {<<: *try, set: {spec: {creditcard: [4111 1111 1111 1111, '4111111111111112', '378282246310005', x5555555555554444, '0000000000000000', '2221000000000009', '6212345678901232']}}}
  - {<<: *try, set: {spec: {date: ['2024-02-29', '2023-02-29', '0000-02-29', 2024-1-01, '2024-13-01', '2024-01-01T00:00:00Z']}}}
  - {<<: *try, set: {spec: {date-time: ['2024-01-01t00:00:00z', '2024-01-01T23:59:60Z', '2024-01-01T00:00:00,5+99:99', '2024-01-01T00:00:00', '2024-01-01 00:00:00Z', '2024-01-01T00:00:00Ztail', '2024-01-01T24:00:00Z', '']}}}
  - {<<: *try, set: {spec: {duration: [1h30m, '0', '1', 3 days, P1D, 1y, 1y 2w, -1.5s, '', 5 Minutes, 1 hrs, 99999999999999999999s, 9999999h]}}}
  - {<<: *try, set: {spec: {email: [a@b, A B <a@b.c>, a, a@b@c, a..b@c, '"a b"@c', a@b (note), <a@b>, é@é.fr, 'a@[10.0.0.1]', 'a@b, c@d', 'team: a@b;', ' a@b ', a.@b, a@, a b@c]}}}
  - {<<: *try, set: {spec: {hexcolor: ['#fff', A0B1C2, '#ffff']}}}
  - {<<: *try, set: {spec: {hostname: [a, a-b, ab-c, example.com, a.b, a.b1, 10.0.0.1, bücher.example, -a.com, a_b.com, example.com., '', a+b.com, a-]}}}
  - {<<: *try, set: {spec: {ipv4: [1.2.3.4, 01.2.3.4, '::ffff:1.2.3.4', 1.2.3, '::1', 1.2.3.256]}}}
  - {<<: *try, set: {spec: {ipv6: ['::1', '::ffff:1.2.3.4', '::ffff:01.2.3.4', '00001::', 'fe80::1%eth0', 1.2.3.4, '1::2::3', '0001:0::']}}}
  - {<<: *try, set: {spec: {isbn: ['0321751043', 978-0321751041, '1']}}}
  - {<<: *try, set: {spec: {isbn10: [0-8044-2957-X, '0321751044']}}}
  - {<<: *try, set: {spec: {isbn13: [978 0321751041, '9780321751042']}}}
  - {<<: *try, set: {spec: {k8s-short-name: [a-1, A, a.b, 1a, '']}}}
  - {<<: *try, set: {spec: {k8s-long-name: [a.b, a..b, a_b]}}}
  - {<<: *try, set: {spec: {mac: ['00:1a:2B:3c:4d:5e', 00-1a-2b-3c-4d-5e-6f-70, 001a.2b3c.4d5e, 001a2b3c4d5e, '00:1a-2b:3c:4d:5e']}}}
  - {<<: *try, set: {spec: {password: ['']}}}
  - {<<: *try, set: {spec: {rgbcolor: ['rgb(0, 10,255 )', 'rgb(256,0,0)', 'rgb(01,0,0)']}}}
  - {<<: *try, set: {spec: {ssn: [123-45-6789, 123 45 6789, '123456789']}}}
  - {<<: *try, set: {spec: {"uri": ["https://u:p@a.b:80/c?d#e", "/a b", "a/b", "mailto:a@b", "http://a b", "http://a:b", "http://[::1]:80", "http://[::1", "/%zz", "/a?%zz", "*", "", "http://a#b", "//a b", "a:", "file:///a", "http://a/\n", "http://%41", "http://[a]"]}}}
  - {<<: *try, set: {spec: {uuid: [123E4567e89b12d3a456426614174000, 123e4567-e89b-12d3-a456-42661417400]}}}
  - {<<: *try, set: {spec: {uuid3: [123e4567-e89b-32d3-0456-426614174000, 123e4567-e89b-42d3-a456-426614174000]}}}
  - {<<: *try, set: {spec: {uuid4: [123e4567-e89b-42d3-a456-426614174000, 123e4567-e89b-42d3-0456-426614174000]}}}
  - {<<: *try, set: {spec: {uuid5: [123e4567-e89b-52d3-B456-426614174000, 123e4567-e89b-42d3-a456-426614174000]}}}

types and numeric formats:
  - <<: *define
    set:
      *fields :
        int: {type: integer}
        int32: {type: integer, format: int32}
        int64: {type: integer, format: int64}
        number: {type: number}
        float: {type: number, format: float}
        text: {type: string}
        date: {type: string, format: date}
        odd: {type: string, format: odd}
        dated: {type: integer, format: date}
        either: {x-kubernetes-int-or-string: true}
        either32: {x-kubernetes-int-or-string: true, format: int32}
        eitherDate: {x-kubernetes-int-or-string: true, format: date}
        anyDate: {x-kubernetes-preserve-unknown-fields: true, format: date}
        flag: {type: boolean}
        listed: {type: array, items: {type: string}, format: date}
        boxed: {type: object, format: date}
  - *served
  - {<<: *try, set: {spec: {int: 1.0}}}
  - {<<: *try, set: {spec: {int: 1.5}}}
  - {<<: *try, set: {spec: {int: 1.0e+18}}}
  - {<<: *try, set: {spec: {int: 1.0000000001}}}
  - {<<: *try, set: {spec: {int: 9223372036854775807}}}
  - {<<: *try, set: {spec: {int: 9223372036854775808}}}
  - {<<: *try, set: {spec: {int: true}}}
  - {<<: *try, set: {spec: {int32: 2147483647}}}
  - {<<: *try, set: {spec: {int32: 2147483648}}}
  - {<<: *try, set: {spec: {int32: 1.5}}}
  - {<<: *try, set: {spec: {int32: a}}}
  - {<<: *try, set: {spec: {int32: []}}}
  - {<<: *try, set: {spec: {int64: 1.5}}}
  - {<<: *try, set: {spec: {int64: a}}}
  - {<<: *try, set: {spec: {number: 1}}}
  - {<<: *try, set: {spec: {number: 2.0}}}
  - {<<: *try, set: {spec: {number: '1'}}}
  - {<<: *try, set: {spec: {float: 1.0e+38}}}
  - {<<: *try, set: {spec: {float: 1.0e+39}}}
  - {<<: *try, set: {spec: {text: 1.5}}}
  - {<<: *try, set: {spec: {text: []}}}
  - {<<: *try, set: {spec: {date: []}}}
  - {<<: *try, set: {spec: {date: 1}}}
  - {<<: *try, set: {spec: {date: {}}}}
  - {<<: *try, set: {spec: {date: true}}}
  - {<<: *try, set: {spec: {odd: []}}}
  - {<<: *try, set: {spec: {dated: 1}}}
  - {<<: *try, set: {spec: {dated: a}}}
  - {<<: *try, set: {spec: {either: 1.5}}}
  - {<<: *try, set: {spec: {either: 2.0}}}
  - {<<: *try, set: {spec: {either: []}}}
  - {<<: *try, set: {spec: {either32: 2147483648}}}
  - {<<: *try, set: {spec: {eitherDate: a}}}
  - {<<: *try, set: {spec: {eitherDate: 1}}}
  - {<<: *try, set: {spec: {eitherDate: []}}}
  - {<<: *try, set: {spec: {anyDate: a}}}
  - {<<: *try, set: {spec: {anyDate: 1}}}
  - {<<: *try, set: {spec: {anyDate: []}}}
  - {<<: *try, set: {spec: {anyDate: {}}}}
  - {<<: *try, set: {spec: {flag: 0}}}
  - {<<: *try, set: {spec: {listed: a}}}
  - {<<: *try, set: {spec: {boxed: {}}}}
  - {<<: *try, set: {spec: {boxed: a}}}

bounds, multiples, sizes and enums:
  - <<: *define
    set:
      *fields :
        half: {type: integer, minimum: 1.5}
        real: {type: number, minimum: 1.5, maximum: 3.5, exclusiveMaximum: true}
        wide: {type: integer, format: int32, maximum: 4294967296}
        step: {type: integer, multipleOf: 3}
        tenth: {type: number, multipleOf: 0.1}
        sesqui: {type: number, multipleOf: 1.5}
        zero: {type: integer, multipleOf: 0}
        word: {type: string, minLength: 2, maxLength: 3, pattern: ^a$|b}
        few: {type: array, items: {type: integer}, minItems: 2, maxItems: 3}
        map: {type: object, additionalProperties: {type: integer}, minProperties: 2, maxProperties: 3}
        need: {type: object, properties: {a: {type: integer}, b: {type: integer}}, minProperties: 2, required: [b]}
        one: {type: integer, enum: [1]}
        real1: {type: number, enum: [1, 2.5]}
        maybe: {type: string, nullable: true, enum: [a]}
        listed: {type: string, nullable: true, enum: [a, null]}
        shape: {type: object, x-kubernetes-preserve-unknown-fields: true, enum: [{a: [1]}]}
        either: {x-kubernetes-int-or-string: true, minimum: 2, pattern: '%$'}
  - *served
  - {<<: *try, set: {spec: {half: 2}}}
  - {<<: *try, set: {spec: {half: 1}}}
  - {<<: *try, set: {spec: {real: 1}}}
  - {<<: *try, set: {spec: {real: 1.2}}}
  - {<<: *try, set: {spec: {real: 2}}}
  - {<<: *try, set: {spec: {real: 3}}}
  - {<<: *try, set: {spec: {real: 3.5}}}
  - {<<: *try, set: {spec: {wide: 1}}}
  - {<<: *try, set: {spec: {step: -6}}}
  - {<<: *try, set: {spec: {step: 4}}}
  - {<<: *try, set: {spec: {step: 0}}}
  - {<<: *try, set: {spec: {tenth: 0.3}}}
  - {<<: *try, set: {spec: {tenth: 0.35}}}
  - {<<: *try, set: {spec: {tenth: 1}}}
  - {<<: *try, set: {spec: {tenth: -0.3}}}
  - {<<: *try, set: {spec: {tenth: -0.7}}}
  - {<<: *try, set: {spec: {sesqui: 4.5}}}
  - {<<: *try, set: {spec: {sesqui: 2}}}
  - {<<: *try, set: {spec: {sesqui: -4.5}}}
  - {<<: *try, set: {spec: {zero: 1}}}
  - {<<: *try, set: {spec: {word: a}}}
  - {<<: *try, set: {spec: {word: cccc}}}
  - {<<: *try, set: {spec: {word: cc}}}
  - {<<: *try, set: {spec: {word: ébé}}}
  - {<<: *try, set: {spec: {few: [a]}}}
  - {<<: *try, set: {spec: {few: [1, 2, 3, a]}}}
  - {<<: *try, set: {spec: {map: {a: x}}}}
  - {<<: *try, set: {spec: {map: {a: 1, b: 1, c: 1, d: x}}}}
  - {<<: *try, set: {spec: {need: {a: x}}}}
  - {<<: *try, set: {spec: {one: true}}}
  - {<<: *try, set: {spec: {one: '1'}}}
  - {<<: *try, set: {spec: {one: 1.5}}}
  - {<<: *try, set: {spec: {real1: 1.0}}}
  - {<<: *try, set: {spec: {real1: 1.5}}}
  - {<<: *try, set: {spec: {real1: 2}}}
  - {<<: *try, set: {spec: {real1: 2.5}}}
  - {<<: *try, set: {spec: {maybe: null}}}
  - {<<: *try, set: {spec: {listed: null}}}
  - {<<: *try, set: {spec: {shape: {a: [1]}}}}
  - {<<: *try, set: {spec: {shape: {a: [true]}}}}
  - {<<: *try, set: {spec: {either: 1}}}
  - {<<: *try, set: {spec: {either: '1'}}}
  - {<<: *try, set: {spec: {either: 1%}}}

junctors report the nearest alternative:
  - <<: *define
    set:
      *fields :
        any: {type: object, properties: {a: {type: integer}, b: {type: integer}, c: {type: string}}, anyOf: [{required: [a]}, {required: [b], properties: {c: {minLength: 2}}}]}
        one: {type: object, properties: {a: {type: integer}, b: {type: integer}, c: {type: string}}, oneOf: [{required: [a]}, {required: [b]}]}
        all: {type: object, properties: {a: {type: integer}, b: {type: integer}, c: {type: string}}, allOf: [{required: [a]}, {properties: {b: {minimum: 1}}}]}
        none: {type: object, properties: {a: {type: integer}, b: {type: integer}, c: {type: string}}, not: {required: [a]}}
        rank: {type: object, properties: {a: {type: integer}, b: {type: integer}, c: {type: string}}, oneOf: [{properties: {c: {minLength: 2}}}, {properties: {a: {minimum: 1}}}, {properties: {b: {minimum: 1}}}]}
        ip: {type: string, anyOf: [{maxLength: 1}, {format: ipv4}, {format: ipv6}]}
        either: {x-kubernetes-int-or-string: true, anyOf: [{type: integer}, {type: string}]}
        nested: {type: object, properties: {a: {type: integer}, b: {type: integer}, c: {type: string}}, anyOf: [{required: [a]}, {oneOf: [{required: [b]}, {required: [c]}]}]}
        maybe: {type: string, nullable: true, not: {}}
  - *served
  - {<<: *try, set: {spec: {any: {}}}}
  - {<<: *try, set: {spec: {any: {c: x}}}}
  - {<<: *try, set: {spec: {any: {a: 1}}}}
  - {<<: *try, set: {spec: {any: x}}}
  - {<<: *try, set: {spec: {one: {}}}}
  - {<<: *try, set: {spec: {one: {a: 1, b: 1}}}}
  - {<<: *try, set: {spec: {one: 1}}}
  - {<<: *try, set: {spec: {all: {b: 0}}}}
  - {<<: *try, set: {spec: {all: {a: 1}}}}
  - {<<: *try, set: {spec: {none: {a: 1}}}}
  - {<<: *try, set: {spec: {none: {}}}}
  - {<<: *try, set: {spec: {rank: {a: 0, b: 0, c: x}}}}
  - {<<: *try, set: {spec: {rank: {a: x, b: 0, c: x}}}}
  - {<<: *try, set: {spec: {ip: '::1'}}}
  - {<<: *try, set: {spec: {ip: xx}}}
  - {<<: *try, set: {spec: {ip: 1}}}
  - {<<: *try, set: {spec: {either: true}}}
  - {<<: *try, set: {spec: {either: 1.5}}}
  - {<<: *try, set: {spec: {either: a}}}
  - {<<: *try, set: {spec: {nested: {}}}}
  - {<<: *try, set: {spec: {maybe: null}}}
  - {<<: *try, set: {spec: {maybe: a}}}

nulls, defaults and pruning in maps and lists:
  - <<: *define
    set:
      *fields :
        map: {type: object, additionalProperties: {type: string}}
        filled: {type: object, additionalProperties: {type: string, default: d}}
        open: {type: object, additionalProperties: {type: string, nullable: true}}
        items: {type: array, items: {type: object, properties: {a: {type: integer, default: 1}}, default: {}}}
        loose: {type: object, additionalProperties: true}
        closed: {type: object, additionalProperties: false}
        any: {x-kubernetes-preserve-unknown-fields: true}
        anys: {type: array, items: {x-kubernetes-preserve-unknown-fields: true}}
        kept: {type: array, items: {type: object, properties: {box: {type: object, properties: {a: {type: integer}}}}}, x-kubernetes-preserve-unknown-fields: true}
        text: {type: string}
        deep: {type: object, additionalProperties: {type: object, properties: {a: {type: integer}}}}
        maybe: {type: object, properties: {a: {type: integer, default: 1}}, nullable: true, default: {}}
        either: {x-kubernetes-int-or-string: true}
  - *served
  - {<<: *try, set: {spec: {map: {a: null, b.c: 1}}}}
  - {<<: *try, set: {spec: {filled: {a: null}}}}
  - {<<: *try, set: {spec: {open: {a: null}}}}
  - {<<: *try, set: {spec: {items: [null, {a: null, b: 1}]}}}
  - {<<: *try, set: {spec: {loose: {a: null, b: {c: 1}, d: [{e: 1}]}}}}
  - {<<: *try, set: {spec: {closed: {a: 1}}}}
  - {<<: *try, set: {spec: {closed: {}}}}
  - {<<: *try, set: {spec: {any: null}}}
  - {<<: *try, set: {spec: {any: {a: null}}}}
  - {<<: *try, set: {spec: {anys: [null, 1]}}}
  - {<<: *try, set: {spec: {kept: [{x: 1, box: {x: 1}}]}}}
  - {<<: *try, set: {spec: {text: {a: 1}}}}
  - {<<: *try, set: {spec: {deep: {k: {x: 1}}}}}
  - {<<: *try, set: {spec: {maybe: null}}}
  - {<<: *try, set: {spec: {either: null}}}

repeats in set and map lists:
  - <<: *define
    set:
      *fields :
        set: {type: array, items: {type: integer}, x-kubernetes-list-type: set}
        reals: {type: array, items: {type: number}, x-kubernetes-list-type: set}
        boxes: {type: array, items: {type: object, properties: {a: {type: integer}}, x-kubernetes-map-type: atomic}, x-kubernetes-list-type: set}
        map: {type: array, items: {type: object, properties: {k: {type: string}, n: {type: integer}, v: {type: integer}}, required: [k]}, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [k]}
        pair: {type: array, items: {type: object, properties: {k: {type: string}, n: {type: integer}, v: {type: integer}}, required: [k, n]}, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [k, n]}
        inMap: {type: object, additionalProperties: {type: array, items: {type: string}, x-kubernetes-list-type: set}}
  - *served
  - {<<: *try, set: {spec: {set: [1, 1, 1, 2, 2]}}}
  - {<<: *try, set: {spec: {set: [1, true]}}}
  - {<<: *try, set: {spec: {set: [null, null]}}}
  - {<<: *try, set: {spec: {reals: [1.5, 1.5]}}}
  - {<<: *try, set: {spec: {boxes: [{a: 1}, {}, {a: 1}]}}}
  - {<<: *try, set: {spec: {map: [{k: a}, {k: a}, {k: a}]}}}
  - {<<: *try, set: {spec: {map: [{}, {}]}}}
  - {<<: *try, set: {spec: {map: [{k: a}, {k: a}, 1]}}}
  - {<<: *try, set: {spec: {map: [null, null]}}}
  - {<<: *try, set: {spec: {map: [a]}}}
  - {<<: *try, set: {spec: {map: [{k: []}, {k: []}]}}}
  - {<<: *try, set: {spec: {pair: [{k: a, n: 1}, {k: a, n: 2}]}}}
  - {<<: *try, set: {spec: {pair: [{k: a, n: 1}, {k: a, n: 1}, {k: a, n: 1}]}}}
  - {<<: *try, set: {spec: {pair: [{k: a}, {k: a}]}}}
  - {<<: *try, set: {spec: {inMap: {x: [a, a]}}}}

embedded resources:
  - <<: *define
    set:
      *fields :
        free: {type: object, x-kubernetes-preserve-unknown-fields: true, x-kubernetes-embedded-resource: true}
        typed: {type: object, properties: {spec: {type: object, properties: {a: {type: integer}}}}, x-kubernetes-embedded-resource: true}
        declared: {type: object, properties: {apiVersion: {type: string}, kind: {type: string, default: T}, metadata: {type: object, properties: {name: {type: string, maxLength: 3}, labels: {type: object, additionalProperties: {type: string}, default: {a: b}}}}}, x-kubernetes-embedded-resource: true}
        many: {type: object, additionalProperties: {type: object, x-kubernetes-preserve-unknown-fields: true, x-kubernetes-embedded-resource: true}}
        list: {type: array, items: {type: object, x-kubernetes-preserve-unknown-fields: true, x-kubernetes-embedded-resource: true}}
  - *served
  - {<<: *try, set: {spec: {free: {apiVersion: '', kind: ''}}}}
  - {<<: *try, set: {spec: {free: {apiVersion: a/b/c, kind: a_b}}}}
  - {<<: *try, set: {spec: {free: {apiVersion: v1, kind: 1}}}}
  - {<<: *try, set: {spec: {free: {apiVersion: v1, kind: null}}}}
  - {<<: *try, set: {spec: {free: {apiVersion: v1, kind: T, metadata: null}}}}
  - {<<: *try, set: {spec: {free: {apiVersion: v1, kind: T, metadata: x}}}}
  - {<<: *try, set: {spec: {free: {apiVersion: v1, kind: T, metadata: {name: 1}}}}}
  - {<<: *try, set: {spec: {free: {apiVersion: v1, kind: T, metadata: {name: A b, creationTimestamp: null, labels: {}, uid: u}}}}}
  - {<<: *try, set: {spec: {free: {apiVersion: v1, kind: T, metadata: {name: a/b, namespace: A, generateName: '%', generation: -1, finalizers: [a b]}}}}}
  - {<<: *try, set: {spec: {free: {apiVersion: v1, kind: T, metadata: {generateName: ..}}}}}
  - {<<: *try, set: {spec: {free: {apiVersion: v1, kind: T, metadata: {ownerReferences: [{x: 1}]}}}}}
  - {<<: *try, set: {spec: {free: {apiVersion: v1, kind: T, metadata: {managedFields: [{operation: x, fieldsType: x, manager: "a\tb"}, {operation: Apply}]}}}}}
  - {<<: *try, set: {spec: {free: x}}}
  - {<<: *try, set: {spec: {typed: {apiVersion: v1, kind: T, metadata: {name: a, x: 1}, spec: {x: 1}, x: 1}}}}
  - {<<: *try, set: {spec: {declared: {apiVersion: v1, kind: null, metadata: {namespace: n}}}}}
  - {<<: *try, set: {spec: {declared: {apiVersion: v1, kind: T, metadata: null}}}}
  - {<<: *try, set: {spec: {declared: {apiVersion: v1, kind: T, metadata: {name: long}}}}}
  - {<<: *try, set: {spec: {declared: {apiVersion: v1, kind: T, metadata: {labels: {a: null, c: d}}}}}}
  - {<<: *try, set: {spec: {many: {k: {}}}}}
  - {<<: *try, set: {spec: {many: {k: {apiVersion: v1, kind: T, metadata: {x: 1}}}}}}
  - {<<: *try, set: {spec: {list: [{apiVersion: v1, kind: T}, {}]}}}

the root's metadata is ObjectMeta, and its name can be constrained:
  - <<: *define
    set:
      *root :
        type: object
        x-kubernetes-preserve-unknown-fields: true
        properties: {metadata: {type: object, properties: {name: {type: string, maxLength: 3}}}}
        not: {required: [banned]}
      spec.versions.0.subresources: {}
  - *served
  - {<<: *try, set: {metadata.name: long}}
  - {<<: *try, set: {banned: 1}}
  - {<<: *try, set: {metadata.mood: good, kept: {a: null}}}
  - {<<: *try, set: {metadata.labels: {a: 1}}, only: [reason]}

a stricter schema excuses only what is unchanged:
  - {<<: *define, set: {*root : {type: object, x-kubernetes-preserve-unknown-fields: true}}}
  - *served
  - <<: *create
    set:
      spec:
        text: long
        plain: [long]
        set: [long, long]
        map: [{k: a, v: long}, {k: b, v: long}]
        full: [{k: a}, {k: b}]
        need: {a: 1}
        free: {a: 1}
        holes: [null]
        keyless: [{v: a}]
        all: {a: long, b: 1}
        any: {a: long, b: 1}
        values: {a: long}
  - {patch: /apis/$ns.example.com/v1/namespaces/$ns/widgets/w/status, body: {status: {text: long}}, only: []}
  - patch: /apis/apiextensions.k8s.io/v1/customresourcedefinitions/widgets.$ns.example.com
    type: application/json-patch+json
    only: []
    body:
      - op: replace
        path: /spec/versions/0/schema/openAPIV3Schema
        value:
          type: object
          properties:
            status:
              type: object
              properties:
                text: &short {type: string, maxLength: 2}
                count: &int {type: integer}
                set: &set {type: array, x-kubernetes-list-type: set, items: *short}
              not: {required: [count]}
            spec:
              type: object
              properties:
                count: *int
                text: *short
                plain: {type: array, items: *short}
                set: *set
                other: *set
                map: &map
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [k]
                  items: {type: object, required: [k], properties: {k: *short, v: *short}}
                full: {<<: *map, maxItems: 1}
                holes: *map
                keyless: *map
                need: {type: object, required: [b], properties: {a: *int, b: *int}}
                free: {type: object, required: [b], x-kubernetes-preserve-unknown-fields: true}
                all: {type: object, properties: &pair {a: {type: string}, b: *int}, allOf: [{properties: {a: {maxLength: 2}}}]}
                any: {type: object, properties: *pair, anyOf: [{properties: {a: {maxLength: 2}}}]}
                values: {type: object, additionalProperties: *short}
  - {<<: *try, set: {metadata.name: x, spec: {text: long}}, until: {code: 422}}
  - {<<: *change, body: {spec: {count: 1}}}
  - {<<: *change, body: {metadata: {labels: {a: b}}}}
  - {patch: /apis/$ns.example.com/v1/namespaces/$ns/widgets/w, body: {spec: {free: null, holes: null, keyless: null}}}
  - {<<: *change, body: {spec: {text: longer}}}
  - {<<: *change, body: {spec: {plain: [long, a]}}}
  - {<<: *change, body: {spec: {set: [long, a]}}}
  - {<<: *change, body: {spec: {other: [a, a]}}}
  - {<<: *change, body: {spec: {map: [{k: c}, {k: b, v: long}, {k: a, v: longer}]}}}
  - {<<: *change, body: {spec: {full: [{k: b}, {k: a}]}}}
  - {<<: *change, body: {spec: {full: [{k: b}, {k: c}]}}}
  - {<<: *change, body: {spec: {need: {a: 2}}}}
  - {<<: *change, body: {spec: {all: {b: 2}}}}
  - {<<: *change, body: {spec: {any: {b: 2}}}}
  - {<<: *change, body: {spec: {values: {b: long}}}}
  - {<<: *change-status, body: {status: {text: longer}}}
  - {<<: *change-status, body: {status: {count: 1}}}
  - {<<: *change-status, body: {status: {set: [a]}}}
  - {<<: *change-status, body: {status: {set: [long]}}}
  - {<<: *change-status, body: {status: {set: [a, a]}}}
