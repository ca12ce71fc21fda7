# CEL's semantics, the phrases of its failures, and its cost at run time. A definition's default must pass its rules, so
# one dry run compiles and evaluates them.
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
                  spec:
                    type: object
                    default: {text: abc, zero: 0, either: a, numbers: [3, 1, 2], set: [1, 2], ports: [{name: a, port: 1}, {name: b, port: 2}], tags: {a: b}}
                    properties:
                      text: {type: string, maxLength: 9}
                      absent: {type: string, maxLength: 9}
                      zero: {type: integer}
                      either: {x-kubernetes-int-or-string: true}
                      numbers: {type: array, maxItems: 9, items: {type: integer}}
                      set: {type: array, maxItems: 9, items: {type: integer}, x-kubernetes-list-type: set}
                      tags: {type: object, maxProperties: 9, additionalProperties: {type: string, maxLength: 9}}
                      ports: {type: array, maxItems: 9, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [name], items: {type: object, required: [name], properties: {name: {type: string, maxLength: 9}, port: {type: integer}}}}
.fields:
  - &spec spec.versions.0.schema.openAPIV3Schema.properties.spec
  - &rules spec.versions.0.schema.openAPIV3Schema.properties.spec.x-kubernetes-validations

cel-rules-that-hold:
  - <<: *try
    set:
      *rules :
        - rule: "self.text.indexOf('a', 9) == -1"
        - rule: "self.text.indexOf('', 3) == 3"
        - rule: "self.text.lastIndexOf('a', 9) == -1"
        - rule: "self.absent == 'a' || true"
        - rule: "!(self.absent == 'a' && false)"
        - rule: "self.numbers.exists(n, 1 / (n - 3) == -1)"
        - rule: "-7 / 2 == -3 && -7 % 2 == -1 && 1.0 / 0.0 > 1e300"
        - rule: "dyn(1) == 1.0 && dyn(1u) == 1 && dyn(true) != 1 && [dyn(1)] == [dyn(1.0)]"
        - rule: "type(self.either) == string && type(1u) == uint && type(null) == null_type && type(self.set) == list"
        - rule: "[quantity('1')] == [quantity('1000m')] && quantity('1Ki') in [quantity('1024')]"
        - rule: "self.set == [2, 1] && self.set + [2, 3] == [3, 2, 1]"
        - rule: "self.ports == [self.ports[1], self.ports[0]]"
        - rule: "(self.ports + [self.ports[0]]).size() == 2"
        - rule: "self.?numbers[7].orValue(4) == 4 && self.?tags.z.or(self.?text).value() == 'abc'"
        - rule: "self.?text.optFlatMap(t, self.tags[?t]).orValue('-') == '-'"
        - rule: "{?'a': self.?absent, ?'b': self.?text}.size() == 1"
        - rule: "optional.ofNonZeroValue(self.zero) == optional.none()"
        - rule: "self.tags.transformMapEntry(k, v, {v: k}) == {'b': 'a'}"
        - rule: "self.numbers.first().value() == 3 && self.numbers.last().value() == 2"
        - rule: "duration('1.5h').getMinutes() == 90 && duration('-1ns') < duration('0')"
        - rule: "timestamp('2024-01-01T00:00:00+02:00').getHours() == 22"
        - rule: "timestamp('2024-03-31T01:30:00Z').getHours('Europe/Berlin') == 3"
        - rule: "string(1000000.0) == '1e+06' && string(0.5) == '0.5' && string(100.0) == '100' && string(1e-5) == '1e-05'"
        - rule: "string(duration('1h1ns')) == '3600.000000001s'"
        - rule: "string(timestamp('2024-02-29T03:04:05.5Z')) == '2024-02-29T03:04:05.5Z'"
        - rule: "'ÀB'.lowerAscii() == 'Àb' && 'a,b,c'.split(',', 2) == ['a', 'b,c'] && size('é') == 1 && size(b'é') == 2"
        - rule: "'é'.matches('^\\\\p{L}{1,500}$')"
        - rule: "'%s %s'.format([[1, 2.5, 'a', true, null, b'x'], {'b': 1, 'a': 2}]) == '[1, 2.500000, \"a\", true, null, b\"x\"] {\"a\":2, \"b\":1}'"
        - rule: "'%.2f %d %b %o %x %X %%'.format([34.567, 1000, 5, 8, 'hi', 255]) == '34.57 1000 101 10 6869 FF %'"

cel-rules-that-fail-to-evaluate:
  - {<<: *try, set: {*rules : [rule: "self.absent == 'a'"]}, says: "no such key: absent evaluating rule"}
  - {<<: *try, set: {*rules : [rule: "self.tags['z'] == 'a'"]}, says: "no such key: z evaluating rule"}
  - {<<: *try, set: {*rules : [rule: "self.numbers[5] == 1"]}, says: "index out of bounds: 5 evaluating rule"}
  - {<<: *try, set: {*rules : [rule: "self.numbers[self.zero - 1] == 1"]}, says: "index out of bounds: -1 evaluating rule"}
  - {<<: *try, set: {*rules : [rule: "1 / self.zero == 1"]}, says: "division by zero evaluating rule"}
  - {<<: *try, set: {*rules : [rule: "1 % self.zero == 1"]}, says: "modulus by zero evaluating rule"}
  - {<<: *try, set: {*rules : [rule: "9223372036854775807 + self.numbers[0] > 0"]}, says: "integer overflow evaluating rule"}
  - {<<: *try, set: {*rules : [rule: "uint(self.zero) - 1u > 0u"]}, says: "unsigned integer overflow evaluating rule"}
  - {<<: *try, set: {*rules : [rule: "self.either > 1"]}, says: "'no such overload': call arguments did not match a supported operator, function or macro signature"}
  - {<<: *try, set: {*rules : [rule: "self.either.size() == 1 && self.either + 1 == 2"]}, says: "'no such overload': call arguments did not match a supported operator, function or macro signature"}
  - {<<: *try, set: {*rules : [rule: "int(self.text) == 1"]}, says: "type conversion error from 'string' to 'int' evaluating rule"}
  - {<<: *try, set: {*rules : [rule: "double(self.text) == 1.0"]}, says: "type conversion error from 'string' to 'double' evaluating rule"}
  - {<<: *try, set: {*rules : [rule: "bool(self.text)"]}, says: "type conversion error from 'string' to 'bool' evaluating rule"}
  - {<<: *try, set: {*rules : [rule: "duration(self.text) > duration('1s')"]}, says: "type conversion error from 'string' to 'google.protobuf.Duration' evaluating rule"}
  - {<<: *try, set: {*rules : [rule: "timestamp(self.text) > timestamp('2020-01-01T00:00:00Z')"]}, says: "type conversion error from 'string' to 'google.protobuf.Timestamp' evaluating rule"}
  - {<<: *try, set: {*rules : [rule: "self.?absent.value() == 'a'"]}, says: "optional.none() dereference evaluating rule"}
  - {<<: *try, set: {*rules : [rule: "self.text.substring(5) == ''"]}, says: "index out of range: 5 evaluating rule"}
  - {<<: *try, set: {*rules : [rule: "self.text.substring(2, 1) == ''"]}, says: "invalid substring range. start: 2, end: 1 evaluating rule"}
  - {<<: *try, set: {*rules : [rule: "self.text.charAt(4) == ''"]}, says: "index out of range: 4 evaluating rule"}
  - {<<: *try, set: {*rules : [rule: "self.text.matches(self.text + '(')"]}, says: " evaluating rule: "}
  - {<<: *try, set: {*rules : [rule: "self.numbers.filter(n, n > 5).min() == 0"]}, says: "min called on empty list evaluating rule"}
  - {<<: *try, set: {*rules : [rule: "quantity(self.text).isInteger()"]}, says: " evaluating rule: "}
  - {<<: *try, set: {*rules : [rule: "url(self.text).getHost() == ''"]}, says: " evaluating rule: "}
  - {<<: *try, set: {*rules : [rule: "ip(self.text).family() == 4"]}, says: " evaluating rule: "}
  - {<<: *try, set: {*rules : [rule: "cidr(self.text).prefixLength() == 4"]}, says: " evaluating rule: "}
  - {<<: *try, set: {*rules : [rule: "self.numbers.all(n, 1 / (n - 3) < 5)"]}, says: "division by zero evaluating rule"}
  - {<<: *try, set: {*rules : [rule: "self.numbers.exists_one(n, 1 / (n - 3) == -1)"]}, says: "division by zero evaluating rule"}
  - {<<: *try, set: {*rules : [rule: "self.numbers.transformMapEntry(k, v, {1: k}).size() == 1"]}, says: " evaluating rule: "}
  - {<<: *try, set: {*rules : [rule: "timestamp('2024-03-31T01:30:00Z').getHours(self.text) == 3"]}, says: "unknown time zone abc evaluating rule"}
  - {<<: *try, set: {*rules : [rule: "timestamp('9999-12-31T23:59:59Z') + duration('1h') > timestamp('2020-01-01T00:00:00Z')"]}, says: "timestamp overflow evaluating rule"}
  - {<<: *try, set: {*rules : [rule: "int(1e19 + double(self.zero)) > 0"]}, says: "integer overflow evaluating rule"}

cel-faults-of-a-definition:
  - {<<: *try, set: {*spec : {type: string, maxLength: 9, x-kubernetes-validations: [{rule: nope == 1}]}}, says: "compilation failed: ERROR: <input>:1:1: undeclared reference to 'nope' (in container '')"}
  - {<<: *try, set: {*spec : {type: string, maxLength: 9, x-kubernetes-validations: [{rule: self == 1}]}}, says: "found no matching overload for '_==_' applied to '(string, int)'"}
  - {<<: *try, set: {*spec : {type: string, maxLength: 9, x-kubernetes-validations: [{rule: self}]}}, says: "cel expression must evaluate to a bool"}
  - {<<: *try, set: {*spec : {type: string, maxLength: 9, x-kubernetes-validations: [{rule: self.matches('(')}]}}, says: "invalid matches argument"}
  - {<<: *try, set: {*spec : {type: string, maxLength: 9, x-kubernetes-validations: [{rule: duration('x') > duration(self)}]}}, says: "invalid duration argument"}
  - {<<: *try, set: {*spec : {type: string, maxLength: 9, x-kubernetes-validations: [{rule: 'true', messageExpression: '1'}]}}, says: "messageExpression must evaluate to a string"}
  - {<<: *try, set: {*spec : {type: string, maxLength: 9, x-kubernetes-validations: [{rule: 'true', messageExpression: nope}]}}, says: "messageExpression compilation failed: ERROR"}
  - {<<: *try, set: {*spec : {type: string, maxLength: 9, x-kubernetes-validations: [{rule: 'true', messageExpression: ' '}]}}, says: "messageExpression must be non-empty if specified"}
  - {<<: *try, set: {*spec : {type: string, maxLength: 9, x-kubernetes-validations: [{rule: 'true', optionalOldSelf: true}]}}, says: "may not be set if oldSelf is not used in rule"}
  - {<<: *try, set: {*spec : {type: string, maxLength: 9, x-kubernetes-validations: [{rule: 'true', fieldPath: .nope}]}}, says: "must be a valid path"}
  - {<<: *try, set: {*spec : {type: string, maxLength: 9, x-kubernetes-validations: [{rule: ' '}]}}, says: "rule is not specified"}
  - {<<: *try, set: {*spec : {type: string, maxLength: 9, x-kubernetes-validations: [{rule: 'true', message: ' '}]}}, says: "must be non-empty if specified"}
  - {<<: *try, set: {*spec : {type: array, maxItems: 3, items: {type: string, maxLength: 9, x-kubernetes-validations: [{rule: self == oldSelf}]}}}, says: "oldSelf cannot be used on the uncorrelatable portion of the schema within"}
  - {<<: *try, set: {*spec : {type: array, maxItems: 3000, items: {type: integer}, x-kubernetes-validations: [{rule: 'self.all(a, self.all(b, a >= 0))'}]}}, says: "estimated rule cost exceeds budget by factor of 4.5x (try simplifying"}
  - {<<: *try, set: {*spec : {type: array, maxItems: 9000, items: {type: integer}, x-kubernetes-validations: [{rule: 'self.all(a, self.all(b, a >= 0))'}]}}, says: "estimated rule cost total for entire OpenAPIv3 schema exceeds budget by factor of 4.1x"}

cel-failed-rules-show-the-type:
  - {<<: *try, set: {*spec : {type: string, maxLength: 9, default: a, x-kubernetes-validations: [{rule: 'false'}]}}, says: "Invalid value: \"string\": failed rule: false"}
  - {<<: *try, set: {*spec : {type: integer, default: 1, x-kubernetes-validations: [{rule: 'false'}]}}, says: "Invalid value: \"integer\": failed rule: false"}
  - {<<: *try, set: {*spec : {type: array, maxItems: 3, items: {type: integer}, default: [1], x-kubernetes-validations: [{rule: 'false'}]}}, says: "Invalid value: \"array\": failed rule: false"}

cel-cost-of-one-call:
  - {<<: *try, set: {*spec : {type: array, maxItems: 450, items: {type: integer}, x-kubernetes-validations: [{rule: 'self.all(a, self.all(b, a >= 0))'}], default: [1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1]}}}
  - {<<: *try, set: {*spec : {type: array, maxItems: 450, items: {type: integer}, x-kubernetes-validations: [{rule: 'self.all(a, self.all(b, a >= 0))'}], default: [1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1]}}, says: "'operation cancelled: actual cost limit exceeded': no further validation rules will be run due to call cost exceeds limit for rule"}
