# How JSON and YAML bodies, and the quantities in them, are read.
.json: &json {post: "/api/v1/namespaces/$ns/configmaps?dryRun=All", only: [reason, data, immutable]}
.yaml: &yaml {<<: *json, type: application/yaml}
.lease: &lease
  post: /apis/coordination.k8s.io/v1/namespaces/$ns/leases?dryRun=All
  type: application/yaml
  only: [reason, spec]

YAML has more words for true and false, and none for dates:
  - {<<: *yaml, body: "metadata: {name: a}\nimmutable: y\ndata: {a: 2001-01-01, b: =, c: yEs, d: 1:30}\n"}
  - {<<: *yaml, body: "metadata: {name: a}\ndata: {a: on}\n"}
  - {<<: *yaml, body: "metadata: {name: a}\ndata: {a: !!str on, b: !!binary aGk=, c: !other 1}\n"}

YAML integers may be octal, hexadecimal or whole floats:
  - {<<: *lease, body: "metadata: {name: a}\nspec: {leaseDurationSeconds: 0777, leaseTransitions: 0x1F}\n"}
  - {<<: *lease, body: "metadata: {name: a}\nspec: {leaseDurationSeconds: 1e3, leaseTransitions: 1_0}\n"}
  - {<<: *lease, body: '{"metadata": {"name": "a"}, "spec": {"leaseDurationSeconds": 2.0}}'}
  - {<<: *lease, body: "metadata: {name: a}\nspec: {leaseDurationSeconds: .inf}\n"}

YAML keys become strings:
  - {<<: *yaml, body: "metadata: {name: a}\ndata: {1: a, y: b, 1.50: c, 0x10: d}\n"}
  - {<<: *yaml, body: "metadata: {name: a}\ndata: {~: a}\n"}

YAML aliases and merge keys are expanded:
  - {<<: *yaml, body: "metadata: {name: a, labels: &l {a: b}}\ndata: {<<: *l, c: d}\n"}
  - {<<: *yaml, body: "metadata: {name: a}\ndata: {a: b, <<: [{a: c}, {a: d}]}\n"}
  - {<<: *yaml, body: "metadata: {name: a}\ndata: &d {a: *d}\n"}

a YAML body ends with its first document, and may have a byte-order mark and CRLF:
  - {<<: *yaml, body: "metadata: {name: a}\ndata: {a: b}\n---\nmetadata: {name: b}\n"}
  - {<<: *yaml, body: "\uFEFFmetadata: {name: a}\r\ndata:\r\n  a: |\r\n    é\r\n    b\r\n"}

strict validation refuses a duplicate key:
  - <<: *yaml
    post: &strict /api/v1/namespaces/$ns/configmaps?dryRun=All&fieldValidation=Strict
    body: "metadata: {name: a}\ndata: {a: b, a: c}\n"
  - {<<: *json, post: *strict, body: '{"metadata": {"name": "a"}, "data": {"a": "b", "a": "\u003a"}}', says: data.a}

half of a surrogate pair becomes the replacement character:
  - {<<: *json, body: '{"metadata": {"name": "a"}, "data": {"a": "\ud800", "b": "\ud83d\ude00", "c": "\\ud800"}}'}

quantities are stored in canonical form:
  - post: /api/v1/namespaces/$ns/podtemplates?dryRun=All
    only: [template.spec.volumes.*.emptyDir.sizeLimit]
    body:
      metadata: {name: t}
      template:
        spec:
          containers: [{name: c, image: i}]
          volumes:
            - {name: a, emptyDir: {sizeLimit: 1.5Gi}}
            - {name: b, emptyDir: {sizeLimit: 0.5}}
            - {name: c, emptyDir: {sizeLimit: 2000}}
            - {name: d, emptyDir: {sizeLimit: "12e4"}}
            - {name: e, emptyDir: {sizeLimit: "0.0000000001"}}
            - {name: f, emptyDir: {sizeLimit: 100Ei}}
            - {name: g, emptyDir: {sizeLimit: "+1"}}
            - {name: h, emptyDir: {sizeLimit: "1.500"}}
            - {name: i, emptyDir: {sizeLimit: 0.001Ki}}
