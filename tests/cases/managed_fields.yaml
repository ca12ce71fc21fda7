# Corners of server-side apply and of managedFields. Managers act in alphabetical order, as in apply.yaml.
.maps: &maps /api/v1/namespaces/$ns/configmaps
.map: &map /api/v1/namespaces/$ns/configmaps/m
.m: &m {apiVersion: v1, kind: ConfigMap, metadata: {name: m}}
.apply: &apply {type: application/apply-patch+yaml, managed: true}
.alice: &alice {<<: *apply, patch: "/api/v1/namespaces/$ns/configmaps/m?fieldManager=alice", body: *m}
.entries: &entries [metadata.managedFields]
.template: &template {metadata: {labels: {app: web}}, spec: {containers: [{name: c, image: i}]}}
.deployment: &deployment
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: d}
  spec: {replicas: 2, selector: {matchLabels: {app: web}}, template: *template}

each built-in kind records what its create set:
  - {post: /api/v1/namespaces, body: {metadata: {name: $ns-b}}, managed: true, only: *entries}
  - {post: /api/v1/namespaces/$ns/pods, body: {metadata: {name: p}, spec: {containers: [{name: c, image: i, ports: [{containerPort: 80}]}]}}, managed: true, only: *entries}
  - {post: /api/v1/namespaces/$ns/services, body: {metadata: {name: s}, spec: {selector: {a: b}, ports: [{port: 80}]}}, managed: true, only: *entries}
  - {post: /api/v1/namespaces/$ns/secrets, body: {metadata: {name: s}, stringData: {a: b}}, managed: true, only: *entries}
  - {post: /api/v1/namespaces/$ns/serviceaccounts, body: {metadata: {name: s}}, managed: true, only: *entries}
  - post: /api/v1/namespaces/$ns/persistentvolumeclaims
    body: {metadata: {name: c}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
    managed: true
    only: *entries
  - post: /apis/batch/v1/namespaces/$ns/jobs
    body: {metadata: {name: j}, spec: {template: {spec: {restartPolicy: Never, containers: [{name: c, image: i}]}}}}
    managed: true
    only: *entries
  - {post: "/api/v1/nodes?dryRun=All", body: {metadata: {name: $ns}, spec: {unschedulable: true}, status: {capacity: {cpu: 1}}}, managed: true, only: *entries}
  - {post: /apis/apps/v1/namespaces/$ns/controllerrevisions, body: {metadata: {name: r}, revision: 1, data: {a: {b: c}}}, managed: true, only: *entries}
  - {post: /apis/rbac.authorization.k8s.io/v1/namespaces/$ns/roles, body: {metadata: {name: r}, rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]}, managed: true, only: *entries}
  - post: /api/v1/namespaces/$ns/events
    body: {metadata: {name: e, ownerReferences: [{apiVersion: none/v1, kind: K, name: k, uid: u}]}, involvedObject: {kind: Pod, name: p, namespace: $ns}, reason: R}
    managed: true
    only: *entries
  - post: /apis/apiextensions.k8s.io/v1/customresourcedefinitions?dryRun=All
    body:
      metadata: {name: ws.$ns.example.com}
      spec: {group: $ns.example.com, scope: Cluster, names: {plural: ws, kind: W}, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}
    managed: true
    only: *entries

writes through status and scale have entries of their own:
  - {<<: *apply, patch: "/apis/apps/v1/namespaces/$ns/deployments/d?fieldManager=alice", body: *deployment, only: []}
  - {patch: "/apis/apps/v1/namespaces/$ns/deployments/d/scale?fieldManager=bob", body: {spec: {replicas: 3}}, managed: true}
  - patch: /apis/apps/v1/namespaces/$ns/deployments/d/status?fieldManager=carol
    body: {metadata: {labels: {a: b}}, spec: {paused: true}, status: {replicas: 1, conditions: [{type: Available, status: "True"}]}}
    managed: true
    only: *entries

a client can rewrite the entries, but not with ones that cannot be read:
  - {<<: *alice, set: {data: {a: "1"}}}
  - {patch: *map, type: application/json-patch+json, body: [{op: replace, path: /metadata/managedFields/0/manager, value: bob}], managed: true}
  - {patch: *map, body: {metadata: {managedFields: [{manager: x, operation: Guess}]}}, managed: true}
  - {patch: *map, body: {metadata: {managedFields: [{manager: x, operation: Apply, apiVersion: v1, fieldsType: FieldsV1, fieldsV1: {odd: {}}}]}}, managed: true}
  - {patch: *map, body: {metadata: {managedFields: []}}, managed: true}

old updaters are pooled beyond ten:
  - {post: "/api/v1/namespaces/$ns/configmaps?fieldManager=m00", body: *m, set: {data: {k0: v}}, only: []}
  - {patch: "/api/v1/namespaces/$ns/configmaps/m?fieldManager=m01", body: {data: {k1: v}}, only: []}
  - {patch: "/api/v1/namespaces/$ns/configmaps/m?fieldManager=m02", body: {data: {k2: v}}, only: []}
  - {patch: "/api/v1/namespaces/$ns/configmaps/m?fieldManager=m03", body: {data: {k3: v}}, only: []}
  - {patch: "/api/v1/namespaces/$ns/configmaps/m?fieldManager=m04", body: {data: {k4: v}}, only: []}
  - {patch: "/api/v1/namespaces/$ns/configmaps/m?fieldManager=m05", body: {data: {k5: v}}, only: []}
  - {patch: "/api/v1/namespaces/$ns/configmaps/m?fieldManager=m06", body: {data: {k6: v}}, only: []}
  - {patch: "/api/v1/namespaces/$ns/configmaps/m?fieldManager=m07", body: {data: {k7: v}}, only: []}
  - {patch: "/api/v1/namespaces/$ns/configmaps/m?fieldManager=m08", body: {data: {k8: v}}, only: []}
  - {patch: "/api/v1/namespaces/$ns/configmaps/m?fieldManager=m09", body: {data: {k9: v}}, only: []}
  - {patch: "/api/v1/namespaces/$ns/configmaps/m?fieldManager=m10", body: {data: {k10: v}}, only: []}
  - {patch: "/api/v1/namespaces/$ns/configmaps/m?fieldManager=m11", body: {data: {k11: v}}, managed: true}

a null and an empty map in a configuration are claims:
  - {<<: *alice, set: {metadata.creationTimestamp: null, metadata.labels: {}, data: null, metadata.finalizers: []}}
  - {<<: *alice, set: {data: {a: "1"}, immutable: null}}

apply does not create over a uid or in a missing namespace:
  - {<<: *alice, set: {metadata.uid: 00000000-0000-0000-0000-000000000000}, only: [reason]}
  - {<<: *alice, patch: "/api/v1/namespaces/$ns-none/configmaps/m?fieldManager=alice"}
  - {<<: *alice, set: {metadata.namespace: default}}
  - {<<: *alice, set: {metadata: {}, data: {a: "1"}}, only: [metadata.name]}
  - {<<: *alice, set: {metadata.resourceVersion: "5"}, only: [metadata.name]}

a duplicate key in a configuration is refused only when validation is strict:
  - {<<: *alice, body: &twice "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: m}\ndata: {a: x, a: z}\n", only: [data]}
  - {<<: *alice, patch: "/api/v1/namespaces/$ns/configmaps/m?fieldManager=alice&fieldValidation=Strict", body: *twice, only: [reason]}

dropping the last finalizer by apply completes a delete:
  - {<<: *alice, set: {metadata.finalizers: [example.com/hold]}}
  - {delete: *map, managed: true}
  - {<<: *alice, only: []}
  - {get: *map, only: []}

managers in different versions conflict over the same field:
  - <<: *apply
    patch: /apis/autoscaling/v1/namespaces/$ns/horizontalpodautoscalers/h?fieldManager=alice
    body: {apiVersion: autoscaling/v1, kind: HorizontalPodAutoscaler, metadata: {name: h}, spec: {maxReplicas: 3, targetCPUUtilizationPercentage: 50, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: d}}}
    only: *entries
  - &bob-scales
    <<: *apply
    patch: /apis/autoscaling/v2/namespaces/$ns/horizontalpodautoscalers/h?fieldManager=bob
    body: {apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: h}, spec: {metrics: [{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 70}}}]}}
  - {<<: *bob-scales, patch: "/apis/autoscaling/v2/namespaces/$ns/horizontalpodautoscalers/h?fieldManager=bob&force=true", only: *entries}

a list that an update gave repeated keys can still be applied to:
  - post: /apis/apps/v1/namespaces/$ns/deployments?fieldManager=alice
    body: *deployment
    set: {spec.template.spec.containers.0.env: [{name: A, value: "1"}, {name: A, value: "2"}]}
    managed: true
    only: *entries
  - <<: *apply
    patch: /apis/apps/v1/namespaces/$ns/deployments/d?fieldManager=bob
    body: *deployment
    set: {spec.template.spec.containers.0.env: [{name: B, value: "3"}]}
    only: [spec.template.spec.containers.0.env]

a null removes a struct whose fields only its manager stated:
  - &probed
    <<: *apply
    patch: /apis/apps/v1/namespaces/$ns/deployments/d?fieldManager=alice
    body: *deployment
    set:
      spec.template.spec.affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1}]}}
      spec.template.spec.containers.0.readinessProbe: {tcpSocket: {port: 80}}
      spec.template.spec.containers.0.securityContext: {runAsUser: 1}
      spec.template.spec.volumes: [{name: v, hostPath: {path: /a}}]
    only: [spec.template.spec, metadata.generation]
  - <<: *probed
    patch: /apis/apps/v1/namespaces/$ns/deployments/d?fieldManager=bob
    body: {apiVersion: apps/v1, kind: Deployment, metadata: {name: d}}
    set: {spec.template.spec.containers: [{name: c, securityContext: {runAsGroup: 2}}]}
  - &nulled
    <<: *probed
    set:
      spec.template.spec.affinity: null
      spec.template.spec.containers.0.readinessProbe: {tcpSocket: null, exec: {command: [ready]}}
      spec.template.spec.containers.0.securityContext: null
      spec.template.spec.volumes: [{name: v, emptyDir: {}}]
  - *nulled

a struct that an apply empties is removed, and a repeat brings it back:
  - <<: *probed
    set:
      spec.strategy: {rollingUpdate: {maxSurge: 2}}
      spec.template.spec.affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1}]}}
      spec.template.spec.containers.0.readinessProbe: {tcpSocket: {port: 80}}
      spec.template.spec.containers.0.resources: {limits: {cpu: 1}}
      spec.template.spec.containers.0.securityContext: {runAsUser: 1}
  - &emptied
    <<: *probed
    set:
      spec.strategy: {rollingUpdate: {}}
      spec.template.spec.affinity: {nodeAffinity: {}}
      spec.template.spec.containers.0.readinessProbe: {tcpSocket: {}, exec: {command: [ready]}}
      spec.template.spec.containers.0.resources: {}
      spec.template.spec.containers.0.securityContext: {}
    only: [spec, details, metadata.managedFields]
  - *emptied

a write to the scale owns only replicas that had an owner and are not 0:
  - {<<: *probed, set: {}, body: {apiVersion: apps/v1, kind: Deployment, metadata: {name: d}, spec: {selector: {matchLabels: {app: web}}, template: *template}}, only: []}
  - &scale {patch: "/apis/apps/v1/namespaces/$ns/deployments/d/scale?fieldManager=bob", body: {spec: {replicas: 3}}, only: []}
  - {<<: *scale, type: application/apply-patch+yaml, body: {apiVersion: autoscaling/v1, kind: Scale, metadata: {name: d}, spec: {replicas: 4}}, only: [reason], says: before-first-apply}
  - &two {<<: *probed, set: {}, only: [reason, spec.replicas]}
  - {<<: *scale, body: {spec: {replicas: 0}}}
  - *two
  - *scale
  - *two
