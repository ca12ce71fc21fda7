# The corners of JSON, merge and strategic merge patches. Each patch is a dry run, so each starts from the same object.
.template: &template /api/v1/namespaces/$ns/podtemplates/t?dryRun=All
.add: &add
  post: /api/v1/namespaces/$ns/podtemplates
  only: []
  body:
    metadata: {name: t, labels: {a: "1", b: "2"}}
    template:
      metadata: {finalizers: [x.io/a, x.io/b, x.io/c]}
      spec:
        containers: [{name: a, image: i, args: [p, q]}, {name: b, image: i}, {name: c, image: i}]
        volumes: [{name: v, emptyDir: {}}]
.json: &json
  patch: *template
  type: application/json-patch+json
  only: [reason, metadata.labels, template.metadata.finalizers]
.strategic: &strategic
  patch: *template
  type: application/strategic-merge-patch+json
  only: [reason, metadata.labels, template.metadata.finalizers, template.spec.containers.*.name]

a JSON patch may count from the end of a list:
  - *add
  - {<<: *json, body: [{op: add, path: /template/metadata/finalizers/-2, value: x.io/z}]}
  - {<<: *json, body: [{op: remove, path: /template/metadata/finalizers/-1}]}
  - {<<: *json, body: [{op: remove, path: /template/metadata/finalizers/-4}]}
  - {<<: *json, body: [{op: move, from: /template/metadata/finalizers/0, path: /template/metadata/finalizers/-}]}

a JSON patch reads a missing field as null:
  - *add
  - {<<: *json, body: [{op: replace, path: /metadata/labels/x.io~1z, value: "3"}]}
  - {<<: *json, body: [{op: test, path: /metadata/annotations, value: null}]}
  - {<<: *json, body: [{op: remove, path: /metadata/labels/z}]}
  - {<<: *json, body: [{op: add, path: /metadata/annotations/z, value: "3"}]}

a malformed patch is refused:
  - *add
  - {<<: *json, body: "{}"}
  - {<<: *json, body: [{op: 7, path: []}]}
  - {<<: *json, body: [{op: rename, path: /metadata}]}
  - {patch: *template, body: "[]", only: [reason]}
  - {<<: *strategic, body: "[]"}
  - {<<: *strategic, body: {metadata: {$retainKeys: 1}}}

a strategic patch keeps the items that it does not name in their order:
  - *add
  - {<<: *strategic, body: {template: {spec: {containers: [{name: z, image: i}]}}}}
  - {<<: *strategic, body: {template: {spec: {containers: [{name: b}, {name: z, image: i}]}}}}
  - {<<: *strategic, body: {template: {spec: {containers: [{name: c}, {name: a}]}}}}
  - {<<: *strategic, body: {template: {metadata: {finalizers: [x.io/c, x.io/z]}}}}

an item that replaces a deleted one follows the items that the order leaves out:
  - *add
  - <<: *strategic
    body: {template: {spec: {$setElementOrder/containers: [{name: z}], containers: [{name: z, image: i}]}}}
  - <<: *strategic
    body:
      template:
        spec:
          $setElementOrder/containers: [{name: z}]
          containers: [{name: z, image: i}, {name: a, $patch: delete}]

directives replace, delete and retain:
  - *add
  - {<<: *strategic, body: {metadata: {labels: {$patch: replace, z: "3"}}}}
  - {<<: *strategic, body: {metadata: {labels: {$patch: delete}}}}
  - {<<: *strategic, body: {template: {spec: {containers: [{name: z, image: i}, {$patch: replace}]}}}}
  - <<: *strategic
    body:
      template:
        metadata: {$deleteFromPrimitiveList/finalizers: [x.io/b], $setElementOrder/finalizers: [x.io/c, x.io/a]}
  - <<: *strategic
    body: {template: {spec: {volumes: [{name: v, $retainKeys: [name, secret], secret: {secretName: s}}]}}}
    only: [template.spec.volumes]
  - <<: *strategic
    body: {template: {spec: {initContainers: [{name: z, image: i}, {name: gone, $patch: delete}]}}}
    only: [template.spec.initContainers.*.name]

a strategic patch replaces the whole selector of a budget:
  - post: /apis/policy/v1/namespaces/$ns/poddisruptionbudgets
    body: {metadata: {name: b}, spec: {selector: {matchLabels: {a: "1"}}}}
    only: []
  - <<: *strategic
    patch: /apis/policy/v1/namespaces/$ns/poddisruptionbudgets/b
    body: {spec: {selector: {matchLabels: {b: "2"}}}}
    only: [spec]
