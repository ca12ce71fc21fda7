# Kubernetes' CEL libraries. A definition's default must pass its rules, so one dry run compiles and evaluates them:
# a rule that holds gives 201, and one that is false or fails gives a cause at the default.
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
                    default: {text: abc, numbers: [3, 1, 2], waits: [1s, 2m], times: ['2021-01-01T00:00:00Z', '2020-01-01T00:00:00Z']}
                    properties:
                      text: {type: string, maxLength: 9}
                      numbers: {type: array, maxItems: 9, items: {type: integer}}
                      waits: {type: array, maxItems: 9, items: {type: string, format: duration}}
                      times: {type: array, maxItems: 9, items: {type: string, format: date-time}}
.fields:
  - &spec spec.versions.0.schema.openAPIV3Schema.properties.spec
  - &rules spec.versions.0.schema.openAPIV3Schema.properties.spec.x-kubernetes-validations

cel-lists:
  - <<: *try
    set:
      *rules :
        - rule: "[1,2,2].isSorted()"
        - rule: "!([2,1].isSorted())"
        - rule: "[1,2].sum() == 3"
        - rule: "[1.5,2.0].sum() == 3.5"
        - rule: "[1u,2u].sum() + 1u == 4u"
        - rule: "[duration('1s'),duration('2m')].sum() == duration('121s')"
        - rule: "[duration('1s'),duration('2m')].max() == duration('2m')"
        - rule: "self.numbers.min() == 1 && self.numbers.max() == 3 && self.numbers.sum() == 6"
        - rule: "self.numbers.filter(n, n > 5).sum() == 0"
        - rule: "self.waits.max() == duration('2m') && self.waits.sum() == duration('121s')"
        - rule: "self.times.min() == timestamp('2020-01-01T00:00:00Z')"
        - rule: "[1,2,1].indexOf(1) == 0 && [1,2,1].lastIndexOf(1) == 2 && [1].indexOf(5) == -1"
        - rule: "self.numbers.indexOf(1) == 1 && self.text.indexOf('b') == 1"
  # These fail when they run.
  - {<<: *try, set: {*rules : [rule: "([9223372036854775807,1].sum() > 0) in [true, false]"]}}
  - {<<: *try, set: {*rules : [rule: "(self.numbers.filter(n, n > 5).min() == 0) in [true, false]"]}}
  # These do not compile.
  - {<<: *try, set: {*rules : [rule: "['a'].sum() == 'a'"]}}
  - {<<: *try, set: {*rules : [rule: "[1,'a'].size() == 2"]}}
  - {<<: *try, set: {*spec : {type: object, x-kubernetes-validations: [rule: "[3,1].sort() == [1,3] && [1,1].distinct() == [1] && [[1],[2]].flatten() == [1,2]"]}}}
  - {<<: *try, set: {*spec : {type: object, x-kubernetes-validations: [rule: "lists.range(3).reverse().slice(0,2) == [2,1]"]}}}
  - {<<: *try, set: {*spec : {type: object, x-kubernetes-validations: [rule: "['bb','a'].sortBy(s, s.size()) == ['a','bb']"]}}}

cel-standard-extensions:
  - <<: *try
    set:
      *rules :
        - rule: "[1,2].first().value() == 1 && [1,2].last().value() == 2"
        - rule: "optional.unwrap([optional.of(1), optional.none()]) == [1]"
        - rule: "[optional.of(1), optional.none()].unwrapOpt() == [1]"
        - rule: "sets.contains([1,2],[1]) && sets.equivalent([1,1],[1]) && !sets.intersects([1],[2])"
        - rule: "[5,6].all(i, v, v == i + 5) && {'a':1}.exists(k, v, k == 'a' && v == 1)"
        - rule: "[5,6].existsOne(i, v, v == 5)"
        - rule: "[5,6].transformList(i, v, i + v) == [5,7]"
        - rule: "{'a':1}.transformMap(k, v, v + 1) == {'a':2}"
        - rule: "{'a':1,'b':2}.transformMapEntry(k, v, {v:k}) == {1:'a',2:'b'}"
        - rule: "{'a':1,'b':2}.transformMapEntry(k, v, v > 1, {v:k}) == {2:'b'}"
        - rule: "1 < 1.5 && 2u >= 1 && 2.0 > 1u"
        - rule: "'%s is %d'.format(['a', 1]) == 'a is 1'"
        - rule: "'%.2f %s'.format([1.234, [1,2]]) == '1.23 [1, 2]'"
  # These fail when they run.
  - {<<: *try, set: {*rules : [rule: "({'a':1,'b':1}.transformMapEntry(k, v, {v:k}).size() == 1) in [true, false]"]}}
  # These do not compile.
  - {<<: *try, set: {*rules : [rule: "'abc'.reverse() == 'cba'"]}}
  - {<<: *try, set: {*rules : [rule: "math.abs(-1) == 1"]}}
  - {<<: *try, set: {*rules : [rule: "cel.bind(x, 1, x == 1)"]}}
  - {<<: *try, set: {*rules : [rule: "duration('x') > duration('1s')"]}}
  - {<<: *try, set: {*rules : [rule: "'a'.matches('(')"]}}

cel-regex:
  - <<: *try
    set:
      *rules :
        - rule: "'a 12 b 3'.find('[0-9]+') == '12' && 'a'.find('x') == ''"
        - rule: "'a 12 b 3'.findAll('[0-9]+') == ['12','3']"
        - rule: "'1 2 3'.findAll('[0-9]', 2) == ['1','2'] && '1'.findAll('1', 0) == [] && '1 2'.findAll('[0-9]', -1).size() == 2"
        - rule: "'éaab'.findAll('a*') == ['','aa','']"
  # These fail when they run.
  - {<<: *try, set: {*rules : [rule: "('a'.find(self.text + '(') == '') in [true, false]"]}}
  # These do not compile.
  - {<<: *try, set: {*rules : [rule: "'a'.find('(') == ''"]}}

cel-url:
  - <<: *try
    set:
      *rules :
        - rule: "isURL('https://example.com') && isURL('/path') && isURL('mailto:a@b')"
        - rule: "!(isURL('example.com'))"
        - rule: "!(isURL(''))"
        - rule: "!(isURL('https://a:b:c/'))"
        - rule: "!(isURL('https://a b/'))"
        - rule: "!(isURL('https://a/%zz'))"
        - rule: "!(isURL('https://a#f'))"
        - rule: "url('HTTPS://u:p@Example.com:80/a').getScheme() == 'https'"
        - rule: "url('https://u:p@example.com:80/a').getHost() == 'example.com:80'"
        - rule: "url('https://[::1]:80/').getHostname() == '::1' && url('https://[::1]:80/').getPort() == '80'"
        - rule: "url('https://[::1]/').getPort() == ''"
        - rule: "url('https://a/b c/é#f').getEscapedPath() == '/b%20c/%C3%A9'"
        - rule: "url('https://a/b%2Fc').getEscapedPath() == '/b%2Fc'"
        - rule: "url('https://a/?k=1&k=2+3&e&x=%zz&s=a;b#f').getQuery() == {'k':['1','2 3'],'e':['']}"
        - rule: "url('//a/b').getHost() == 'a'"
        - rule: "url('https://a/') == url('https://a/') && url('https://a/') != url('https://b/')"
  # These fail when they run.
  - {<<: *try, set: {*rules : [rule: "(url('https://a#f').getHost() == 'a') in [true, false]"]}}
  - {<<: *try, set: {*rules : [rule: "(url('../a').getHost() == '') in [true, false]"]}}
  # These do not compile.
  - {<<: *try, set: {*rules : [rule: "'https://a/'.getHost() == 'a'"]}}

cel-ip-and-cidr:
  - <<: *try
    set:
      *rules :
        - rule: "isIP('1.2.3.4') && isIP('::1')"
        - rule: "!(isIP('01.2.3.4'))"
        - rule: "!(isIP('::ffff:1.2.3.4'))"
        - rule: "!(isIP('::ffff:102:304'))"
        - rule: "!(isIP('fe80::1%eth0'))"
        - rule: "ip('::1').family() == 6 && ip('::1').isLoopback() && ip('0.0.0.0').isUnspecified()"
        - rule: "ip('224.0.0.1').isLinkLocalMulticast() && ip('ff02::1').isLinkLocalMulticast() && ip('169.254.1.1').isLinkLocalUnicast()"
        - rule: "ip('192.168.0.1').isGlobalUnicast() && !ip('255.255.255.255').isGlobalUnicast()"
        - rule: "ip.isCanonical('2001:db8::a') && !ip.isCanonical('2001:DB8::A')"
        - rule: "ip('2001:DB8:0::1') == ip('2001:db8::1') && string(ip('2001:DB8:0::1')) == '2001:db8::1'"
        - rule: "ip('1.2.3.4') in [ip('1.2.3.4')]"
        - rule: "isCIDR('10.0.0.1/8') && isCIDR('::/0')"
        - rule: "!(isCIDR('10.0.0.0/33') || isCIDR('10.0.0.0/08') || isCIDR('10.0.0.0'))"
        - rule: "cidr('10.0.0.0/8').containsIP('10.1.1.1') && !cidr('10.0.0.0/8').containsIP(ip('::1'))"
        - rule: "cidr('10.0.0.0/8').containsCIDR('10.1.0.0/16') && !cidr('10.0.0.0/8').containsCIDR(cidr('10.0.0.0/7'))"
        - rule: "cidr('10.0.0.1/8').ip() == ip('10.0.0.1') && cidr('10.0.0.1/8').prefixLength() == 8"
        - rule: "cidr('10.0.0.1/8').masked() == cidr('10.0.0.0/8') && string(cidr('10.0.0.1/8')) == '10.0.0.1/8'"
        - rule: "!(cidr('10.0.0.1/8') == cidr('10.0.0.0/8'))"
  # These fail when they run.
  - {<<: *try, set: {*rules : [rule: "(ip('1.2.3').family() == 4) in [true, false]"]}}
  - {<<: *try, set: {*rules : [rule: "(cidr('10.0.0.0/8').containsIP('x')) in [true, false]"]}}
  # These do not compile.
  - {<<: *try, set: {*rules : [rule: "ip('1.2.3.4') == '1.2.3.4'"]}}

cel-quantity:
  - <<: *try
    set:
      *rules :
        - rule: "isQuantity('1.5Gi') && !isQuantity('1GB') && !isQuantity(' 1') && !isQuantity('')"
        - rule: "!(quantity('1000m').isInteger())"
        - rule: "!(quantity('1.0').isInteger())"
        - rule: "quantity('1.5k').isInteger() && quantity('2Gi').isInteger() && quantity('1e3').isInteger()"
        - rule: "!(quantity('1.5Gi').isInteger())"
        - rule: "quantity('1Ti').isInteger()"
        - rule: "!(quantity('100Ti').isInteger())"
        - rule: "!(quantity('1Pi').isInteger())"
        - rule: "!(quantity('10E').isInteger())"
        - rule: "quantity('2Ki').asInteger() == 2048 && quantity('500m').asApproximateFloat() == 0.5"
        - rule: "quantity('1k').add(1).sub(quantity('2')).asInteger() == 999"
        - rule: "!(quantity('500m').add(quantity('500m')).isInteger())"
        - rule: "quantity('1Gi').isGreaterThan(quantity('1G')) && quantity('1m').isLessThan(quantity('1')) && quantity('1').compareTo(quantity('2')) == -1"
        - rule: "sign(quantity('-1')) == -1"
  # These fail when they run.
  - {<<: *try, set: {*rules : [rule: "(quantity('x').isInteger()) in [true, false]"]}}
  - {<<: *try, set: {*rules : [rule: "(quantity('500m').asInteger() == 0) in [true, false]"]}}
  # These do not compile.
  - {<<: *try, set: {*rules : [rule: "quantity('-1').sign() == -1"]}}
  - {<<: *try, set: {*rules : [rule: "quantity('1').isLessThan(semver('1.0.0'))"]}}
  - {<<: *try, set: {*rules : [rule: "quantity('1') < quantity('2')"]}}

cel-format:
  - <<: *try
    set:
      *rules :
        - rule: "format.dns1123Label().validate('A').value().size() == 1"
        - rule: "format.named('labelValue').value().validate('a b').hasValue()"
        - rule: "!(format.named('unknown').hasValue())"
        - rule: "format.named('uuid').value() == format.uuid()"
        - rule: "!(format.dns1123LabelPrefix().validate('a-').hasValue() || format.dns1035LabelPrefix().validate('a-').hasValue())"
        - rule: "!(format.dns1123SubdomainPrefix().validate('a.b-').hasValue() || format.dns1123Subdomain().validate('a.b').hasValue())"
        - rule: "format.dns1035Label().validate('1a').hasValue() && !format.qualifiedName().validate('a.b/C').hasValue()"
        - rule: "format.uri().validate('a').hasValue() && format.uuid().validate('a').hasValue() && format.byte().validate('a').hasValue()"
        - rule: "format.date().validate('2021-02-30').hasValue() && !format.datetime().validate('2021-02-03T00:00:00Z').hasValue()"

cel-semver:
  - <<: *try
    set:
      *rules :
        - rule: "isSemver('1.2.3-rc.1+b') && !isSemver('v1.2.3') && !isSemver('1.2') && !isSemver('01.2.3') && !isSemver('1.2.3-01')"
        - rule: "isSemver('v01.2', true) && semver('v1', true) == semver('1.0.0')"
        - rule: "!(isSemver('1.2-rc', true))"
        - rule: "semver('1.2.3').major() == 1 && semver('1.2.3').minor() == 2 && semver('1.2.3').patch() == 3"
        - rule: "semver('1.0.0-rc.2').isLessThan(semver('1.0.0-rc.10')) && semver('1.0.0').isGreaterThan(semver('1.0.0-rc'))"
        - rule: "semver('1.0.0-1').compareTo(semver('1.0.0-a')) == -1 && semver('1.0.0+a') == semver('1.0.0+b')"
  # These fail when they run.
  - {<<: *try, set: {*rules : [rule: "(semver('1.2').major() == 1) in [true, false]"]}}
