# Deletion, lists and scale: small rules that clients rely on.

"deleting a service deletes its endpoints":
  - {post: /api/v1/namespaces/$ns/services, body: {apiVersion: v1, kind: Service, metadata: {name: x}, spec: {ports: [{port: 80}]}}, only: []}
  - {post: /api/v1/namespaces/$ns/endpoints, body: {apiVersion: v1, kind: Endpoints, metadata: {name: x}, subsets: [{addresses: [{ip: 10.0.0.1}], ports: [{port: 80}]}]}, only: []}
  - {delete: /api/v1/namespaces/$ns/services/x, only: []}
  - {get: /api/v1/namespaces/$ns/endpoints/x, only: [reason]}

"an owner kind in lower case is still found":
  - {post: /api/v1/namespaces/$ns/configmaps, body: {apiVersion: v1, kind: ConfigMap, metadata: {name: x}}, only: [], as: o}
  - {post: /api/v1/namespaces/$ns/secrets, body: {apiVersion: v1, kind: Secret, metadata: {name: x, ownerReferences: [{apiVersion: v1, kind: configmap, name: x, uid: '${o.metadata.uid}'}]}}, only: []}
  - {sleep: 3}
  - {get: /api/v1/namespaces/$ns/secrets/x, only: [metadata.ownerReferences]}
  - {delete: /api/v1/namespaces/$ns/configmaps/x, only: []}
  - {get: /api/v1/namespaces/$ns/secrets/x, until: {code: 404}, only: []}

"a job and a replication controller orphan their pods by default":
  - {post: /apis/batch/v1/namespaces/$ns/jobs, body: {apiVersion: batch/v1, kind: Job, metadata: {name: x}, spec: {template: {spec: {containers: [{name: c, image: 'i:1'}], restartPolicy: Never}}}}, only: [], as: o}
  - {post: /api/v1/namespaces/$ns/pods, body: {apiVersion: v1, kind: Pod, metadata: {name: x, ownerReferences: [{apiVersion: batch/v1, kind: Job, name: x, uid: '${o.metadata.uid}'}]}, spec: {containers: [{name: c, image: 'i:1'}]}}, only: []}
  - {sleep: 1}
  - {delete: /apis/batch/v1/namespaces/$ns/jobs/x}
  - {get: /apis/batch/v1/namespaces/$ns/jobs/x, until: {code: 404}, only: []}
  - {sleep: 3}
  - {get: /api/v1/namespaces/$ns/pods/x, only: [metadata.ownerReferences]}

"an event with an owner is not collected":
  - {post: /api/v1/namespaces/$ns/configmaps, body: {apiVersion: v1, kind: ConfigMap, metadata: {name: x}}, only: [], as: o}
  - {post: /api/v1/namespaces/$ns/events, body: {apiVersion: v1, kind: Event, metadata: {name: x, ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: x, uid: '${o.metadata.uid}'}]}, involvedObject: {namespace: $ns}}, only: []}
  - {delete: /api/v1/namespaces/$ns/configmaps/x, only: []}
  - {sleep: 3}
  - {get: /api/v1/namespaces/$ns/events/x, only: [metadata.ownerReferences]}

"deleting services as a collection deletes their endpoints":
  - {post: /api/v1/namespaces/$ns/services, body: {apiVersion: v1, kind: Service, metadata: {name: x}, spec: {clusterIP: None}}, only: []}
  - {post: /api/v1/namespaces/$ns/endpoints, body: {apiVersion: v1, kind: Endpoints, metadata: {name: x}}, only: []}
  - {delete: /api/v1/namespaces/$ns/services, only: []}
  - {get: /api/v1/namespaces/$ns/endpoints/x, only: [reason]}

"a strategic patch with a port number as a float":
  - {post: /apis/apps/v1/namespaces/$ns/deployments, body: {apiVersion: apps/v1, kind: Deployment, metadata: {name: x, finalizers: [a.io/a, a.io/b]}, spec: {selector: {matchLabels: {app: a}}, template: {metadata: {labels: {app: a}}, spec: {containers: [{name: c, image: 'i:1', env: [{name: A, value: '1'}], ports: [{containerPort: 80}]}]}}}}, only: []}
  - {patch: /apis/apps/v1/namespaces/$ns/deployments/x, body: {spec: {template: {spec: {containers: [{name: c, ports: [{containerPort: 80.0, name: n}]}]}}}}, type: application/strategic-merge-patch+json}

"an applied scale that drops replicas sets them to zero":
  - {post: /apis/apps/v1/namespaces/$ns/deployments, body: {apiVersion: apps/v1, kind: Deployment, metadata: {name: x}, spec: {selector: {matchLabels: {app: a}}, template: {metadata: {labels: {app: a}}, spec: {containers: [{name: c, image: 'i:1'}]}}, replicas: 2}}, only: []}
  - {patch: '/apis/apps/v1/namespaces/$ns/deployments/x/scale?fieldManager=h&force=true', type: application/apply-patch+yaml, body: {apiVersion: autoscaling/v1, kind: Scale, metadata: {name: x}, spec: {replicas: 3}}, only: [], managed: true}
  - {patch: '/apis/apps/v1/namespaces/$ns/deployments/x/scale?fieldManager=h', type: application/apply-patch+yaml, body: {apiVersion: autoscaling/v1, kind: Scale, metadata: {name: x}, spec: {}}, only: [spec, reason]}

"a path with an empty namespace lists across namespaces":
  - {post: /api/v1/namespaces/$ns/configmaps, body: {apiVersion: v1, kind: ConfigMap, metadata: {name: x, labels: {n: $ns}}}, only: []}
  - {get: '/api/v1/namespaces//configmaps?labelSelector=n%3D$ns', only: [items.*.metadata.name, reason]}

"a list of custom objects always has a continue field":
  - {post: /apis/apiextensions.k8s.io/v1/customresourcedefinitions, body: {apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.$ns.example.com}, spec: {group: $ns.example.com, scope: Namespaced, names: {plural: widgets, kind: Widget}, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {a: {type: string}}}}}}}]}}, only: []}
  - {post: '/apis/$ns.example.com/v1/namespaces/$ns/widgets?dryRun=All', body: {apiVersion: $ns.example.com/v1, kind: Widget, metadata: {name: warm-up}}, only: [], until: {code: 201}}
  - {get: /apis/$ns.example.com/v1/namespaces/$ns/widgets, only: [metadata]}
  - {delete: /apis/apiextensions.k8s.io/v1/customresourcedefinitions/widgets.$ns.example.com, only: []}
