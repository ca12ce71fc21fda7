# Corners of routing, options and deletion that every kind shares.
.maps: &maps /api/v1/namespaces/$ns/configmaps
.a: &a /api/v1/namespaces/$ns/configmaps/a
.map: &map {apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {k: v}}
.add: &add {post: *maps, body: *map, only: []}
.table: &table {Accept: "application/json;as=Table;v=v1;g=meta.k8s.io"}
.names: &names [items.*.metadata.name]
.p: &p /api/v1/namespaces/$ns/pods/p
.add-pod: &add-pod
  post: /api/v1/namespaces/$ns/pods
  body: {metadata: {name: p}, spec: {nodeName: n1, containers: [{name: c, image: i}]}}
  only: []

a trailing slash makes no difference:
  - *add
  - {get: /api/v1/namespaces/$ns/configmaps/, only: *names}
  - {get: /api/v1/namespaces/$ns/configmaps/a/, only: [metadata.name]}

an object of a namespaced kind is not found without its namespace:
  - *add
  - {get: /api/v1/configmaps/a}
  - {get: /api/v1/gadgets}
  - {get: /api/v1/namespaces/$ns/configmaps/a/b/c, only: []}

namespaces sort as the paths of their objects do:
  - {post: /api/v1/namespaces, body: {metadata: {name: $ns-b}}, only: []}
  - {<<: *add, set: {metadata.labels: {case: $ns}}}
  - {<<: *add, post: /api/v1/namespaces/$ns-b/configmaps, set: {metadata.labels: {case: $ns}}}
  - {get: "/api/v1/configmaps?labelSelector=case=$ns", only: [items.*.metadata.namespace]}

a list by name takes a limit and further selectors:
  - *add
  - {<<: *add, set: {metadata.name: ab}}
  - {get: "/api/v1/namespaces/$ns/configmaps?fieldSelector=metadata.name=a&limit=1"}
  - {get: "/api/v1/namespaces/$ns/configmaps?fieldSelector=metadata.name=a&labelSelector=x=y", only: *names}
  - {get: "/api/v1/namespaces/$ns/configmaps?fieldSelector=metadata.namespace=default", only: *names}

a list of any version ignores its limit:
  - *add
  - {<<: *add, set: {metadata.name: b}}
  - {get: "/api/v1/namespaces/$ns/configmaps?resourceVersion=0&limit=1", until: {items.1.metadata.name: b}, only: [metadata]}

each page counts what remains:
  - *add
  - {<<: *add, set: {metadata.name: b}}
  - {<<: *add, set: {metadata.name: c}}
  - {<<: *add, set: {metadata.name: d}}
  - {get: "/api/v1/namespaces/$ns/configmaps?limit=1", as: page, only: [metadata]}
  - {delete: /api/v1/namespaces/$ns/configmaps/c, only: []}
  - {get: "/api/v1/namespaces/$ns/configmaps?limit=2&continue=${page.metadata.continue}", only: [metadata, items.*.metadata.name]}
  - {get: "/api/v1/namespaces/$ns/configmaps?resourceVersion=5&continue=${page.metadata.continue}"}
  - {get: "/api/v1/namespaces/$ns/configmaps?limit=-1", only: *names}

a later page keeps an object that has since left the selector:
  - {<<: *add, set: {metadata: {name: a, labels: {t: x}}}}
  - {<<: *add, set: {metadata: {name: b, labels: {t: x}}}}
  - {<<: *add, set: {metadata: {name: c}}}
  - {get: "/api/v1/namespaces/$ns/configmaps?limit=1&labelSelector=t=x", as: page, only: *names}
  - {patch: /api/v1/namespaces/$ns/configmaps/b, body: {metadata: {labels: null}}, only: []}
  - {patch: /api/v1/namespaces/$ns/configmaps/c, body: {metadata: {labels: {t: x}}}, only: []}
  - {get: "/api/v1/namespaces/$ns/configmaps?labelSelector=t=x&continue=${page.metadata.continue}", only: *names}

a malformed timeout is a bad request:
  - {get: "/api/v1/namespaces/$ns/configmaps?timeout=soon", only: []}

a write can answer with a Table:
  - {post: *maps, body: *map, headers: *table, only: [kind, metadata, rows.*.cells.0]}
  - {delete: *a, headers: *table, only: [kind]}
  - {get: *maps, headers: *table, only: [kind, metadata, rows, columnDefinitions.*.name]}
  - {get: "/api/v1/namespaces/$ns/configmaps?includeObject=All", headers: *table, only: [reason]}

only the first Table of a watch names the columns:
  - {get: *maps, as: start, only: []}
  - *add
  - {delete: *a, only: []}
  - watch: /api/v1/namespaces/$ns/configmaps?watch=true&resourceVersion=${start.metadata.resourceVersion}
    headers: *table
    events: 2
    only: ["*.type", "*.object.metadata", "*.object.columnDefinitions.0.name", "*.object.rows.0.cells.0"]

a generation sent for a kind that has none is kept:
  - {post: *maps, body: *map, set: {metadata.generation: 5}}
  - {patch: *a, body: {metadata: {generation: 9}}}
  - {post: *maps, body: *map, set: {metadata: {name: b, generation: -1}}}

an empty body is a bad request:
  - {post: *maps, body: ""}
  - *add
  - {put: *a, body: ""}
  - {patch: *a, body: ""}

a patch that leaves the wrong shape or type is refused:
  - *add
  - {patch: *a, body: {data: {k: 1}}}
  - {patch: *a, body: {kind: Secret}}
  - {patch: *a, body: {apiVersion: apps/v1}}
  - {patch: *a, type: application/strategic-merge-patch+json, body: {data: {k: 1}}}
  - {patch: *a, body: {metadata: {namespace: default}}}
  - {patch: *a, body: {metadata: {creationTimestamp: null, resourceVersion: null}}}

an update with a uid does not find a missing object:
  - {put: *a, body: *map, set: {metadata.uid: 00000000-0000-0000-0000-000000000000}}
  - {put: /apis/coordination.k8s.io/v1/namespaces/$ns/leases/l, body: {metadata: {name: l, uid: 00000000-0000-0000-0000-000000000000}}}
  - {put: /apis/coordination.k8s.io/v1/namespaces/$ns/leases/l, body: {metadata: {name: l, resourceVersion: "5"}}}

a long or odd generateName is cut or refused:
  - {post: *maps, body: {metadata: {generateName: a123456789b123456789c123456789d123456789e123456789f123456789g123456789}}}
  - {post: *maps, body: {metadata: {generateName: Bad_}}, only: [details.causes]}
  - {post: *maps, body: {metadata: {generateName: dot.}}, only: [details.causes]}

a second delete can change the policy of a held object:
  - {<<: *add, set: {metadata.finalizers: [example.com/hold]}}
  - {delete: *a, only: [metadata.finalizers]}
  - {delete: *a, body: {propagationPolicy: Foreground}, only: [metadata.finalizers]}

a pod deleted at once is first marked and then removed:
  - {<<: *add-pod, as: start}
  - {delete: "/api/v1/namespaces/$ns/pods/p?gracePeriodSeconds=0", only: [metadata]}
  - watch: /api/v1/namespaces/$ns/pods?watch=true&timeoutSeconds=1&resourceVersion=${start.metadata.resourceVersion}
    only: ["*.type", "*.object.metadata.deletionGracePeriodSeconds", "*.object.metadata.generation"]

a held pod whose grace is cut to nothing goes with its last finalizer:
  - {<<: *add-pod, set: {metadata.finalizers: [example.com/hold]}}
  - {delete: *p, only: [metadata]}
  - {delete: "/api/v1/namespaces/$ns/pods/p?gracePeriodSeconds=0", only: [metadata]}
  - {patch: *p, body: {metadata: {deletionGracePeriodSeconds: 5}}}
  - {patch: *p, body: {metadata: {finalizers: null}}, only: []}
  - {get: *p, only: []}

a collection delete honours its limit and its preconditions:
  - *add
  - {<<: *add, set: {metadata.name: b}}
  - {<<: *add, set: {metadata.name: c}}
  - {delete: "/api/v1/namespaces/$ns/configmaps?limit=1", only: [metadata, items.*.metadata.name]}
  - {delete: *maps, body: {preconditions: {uid: 00000000-0000-0000-0000-000000000000}}, only: [reason]}
  - {get: *maps, only: *names}

an event ignores the propagation policy:
  - {post: /api/v1/namespaces/$ns/events, body: {metadata: {name: e}, involvedObject: {kind: Pod, name: p, namespace: $ns}}, only: []}
  - {delete: /api/v1/namespaces/$ns/events/e, body: {propagationPolicy: Foreground}}

a field manager must be short:
  - {post: "/api/v1/namespaces/$ns/configmaps?fieldManager=a%0Ab", body: *map}

a media type is taken as it is written:
  - *add
  - {get: *a, headers: {Accept: APPLICATION/JSON}, only: [reason]}
  - {get: *a, headers: {Accept: "application/json;stream=x"}, only: [reason]}
  - {get: *a, headers: {Accept: "application/json;sv=x"}, only: [reason]}
  - {get: *a, headers: {Accept: 'application/json;as="Table";v=v1;g=meta.k8s.io'}, only: [reason]}

parameters at their edges:
  - *add
  - {get: "/api/v1/namespaces/$ns/configmaps?limit=-9223372036854775808", only: *names}
  - {get: "/api/v1/namespaces/$ns/configmaps/a?export=true", only: [reason]}
  - {get: "/api/v1/watch/namespaces/$ns/configmaps/a?timeoutSeconds=1&fieldSelector=metadata.name=b", only: [reason]}
  - {patch: *a, body: {metadata: {resourceVersion: "18446744073709551615"}}, only: [reason]}

a strategic patch cannot change the type:
  - *add
  - {patch: *a, headers: {Content-Type: application/strategic-merge-patch+json}, body: {apiVersion: v2, kind: Pod}}

null stands for no delete options:
  - *add
  - {delete: *a, body: "null", only: [status]}
