# Namespaces, config maps, secrets, service accounts, nodes, endpoints and events.
.table: &table
  headers: {Accept: "application/json;as=Table;v=v1;g=meta.k8s.io"}
.columns: [&names columnDefinitions.*.name, &types columnDefinitions.*.type, &priorities columnDefinitions.*.priority]
.secrets: &secrets /api/v1/namespaces/$ns/secrets?dryRun=All
.nodes: &nodes /api/v1/nodes?dryRun=All
.node: &node /api/v1/nodes/$ns
.events: &events /api/v1/namespaces/$ns/events
.new-events: &new-events /apis/events.k8s.io/v1/namespaces/$ns/events
.new-event: &new-event
  metadata: {name: e}
  eventTime: "2020-01-01T00:00:00.000001Z"
  regarding: {kind: Pod, name: p, namespace: $ns, fieldPath: spec}
  reportingController: example.com/tester
  reportingInstance: one
  action: Test
  reason: Tested
  note: " It works "
  type: Normal

a namespace's own finalizers change only through finalize:
  - {post: "/api/v1/namespaces?dryRun=All", body: {metadata: {name: $ns-a}, spec: {finalizers: [example.com/a]}, status: {phase: Terminating}}}
  - {post: "/api/v1/namespaces?dryRun=All", body: {metadata: {name: $ns-a}, spec: {finalizers: [bare, "a b/c"]}}}
  - {put: /api/v1/namespaces/$ns, body: {metadata: {name: $ns}, spec: {finalizers: [example.com/a]}}}
  - {put: &finalize /api/v1/namespaces/$ns/finalize, body: {metadata: {name: $ns}, spec: {finalizers: [kubernetes, bare]}}}
  - {put: *finalize, body: {metadata: {name: $ns}, spec: {finalizers: [kubernetes, example.com/a]}, status: {phase: Terminating}}}
  - {patch: /api/v1/namespaces/$ns/status, body: {status: {phase: Terminating}}}
  - {get: "/api/v1/namespaces?fieldSelector=status.phase=Active,metadata.name=$ns", <<: *table, only: [*names, rows.*.cells.1]}

config map keys must be usable as file names:
  - post: /api/v1/namespaces/$ns/configmaps
    body: {metadata: {name: a}, data: {".": v, "..": v, ..a: v, a..: v, "": v, é: v}, binaryData: {"a b": AAE=}}
  - {post: /api/v1/namespaces/$ns/configmaps, body: {metadata: {name: a}, data: {a: v}, binaryData: {b: AAE=}, immutable: true}}
  - {patch: &map /api/v1/namespaces/$ns/configmaps/a, body: {binaryData: null, immutable: null}}
  - {get: *map, <<: *table, only: [*names, *types, rows.0.cells.1]}

each secret type has its own needs:
  - {post: *secrets, body: {metadata: {name: s}, type: kubernetes.io/service-account-token, stringData: {a/b: v}}}
  - {post: *secrets, body: {metadata: {name: s}, type: kubernetes.io/dockercfg}}
  - {post: *secrets, body: {metadata: {name: s}, type: kubernetes.io/dockercfg, stringData: {.dockercfg: "[]"}}}
  - {post: *secrets, body: {metadata: {name: s}, type: kubernetes.io/dockerconfigjson, stringData: {.dockerconfigjson: "{}"}}}
  - {post: *secrets, body: {metadata: {name: s}, type: kubernetes.io/ssh-auth, stringData: {ssh-privatekey: ""}}}
  - {post: *secrets, body: {metadata: {name: s}, type: kubernetes.io/tls, stringData: {tls.crt: "", tls.key: é}}}
  - {post: *secrets, body: {metadata: {name: s}, data: {empty: "", absent: null}}}

secrets are selected by type:
  - {post: /api/v1/namespaces/$ns/secrets, body: {metadata: {name: a}}, only: []}
  - {post: /api/v1/namespaces/$ns/secrets, body: {metadata: {name: b}, type: example.com/b, stringData: {k: v}}, only: []}
  - {get: "/api/v1/namespaces/$ns/secrets?fieldSelector=type=example.com/b", <<: *table, only: [*names, rows.*.cells.0, rows.*.cells.1, rows.*.cells.2]}
  - {get: "/api/v1/namespaces/$ns/secrets?fieldSelector=type!=example.com/b", only: [items.*.metadata.name]}

a service account keeps only the names of its secrets:
  - post: /api/v1/namespaces/$ns/serviceaccounts
    body: {metadata: {name: a, annotations: {kubernetes.io/enforce-mountable-secrets: "true"}}, secrets: [{name: s, namespace: other}, {kind: Secret}]}
  - {patch: &account /api/v1/namespaces/$ns/serviceaccounts/a, body: {secrets: [{name: t, uid: u}]}}
  - {get: *account, <<: *table, only: [*names, rows.0.cells.1]}
  - {delete: *account}

an invalid node is refused with every fault named:
  - post: *nodes
    body:
      metadata: {name: $ns}
      spec:
        podCIDRs: [10.0.0.0/24, 10.0.0.0/24]
        taints: [{key: "a b", value: "c d"}, {key: k, effect: Never}, {key: k, effect: NoSchedule}, {key: k, value: v, effect: NoSchedule}]
      status: {capacity: {cpu: -1, pods: 1.5, example.com/gpu: 500m}, nodeInfo: {swap: {capacity: 0}}}
  - {post: *nodes, body: {metadata: {name: $ns}, spec: {podCIDR: 10.0.0.0/33}}}

a node's two CIDR fields agree:
  - {post: *nodes, body: {metadata: {name: $ns}, spec: {podCIDRs: ["fd00::/64", 10.0.0.0/24]}, status: {capacity: {cpu: 100u}}}}
  - {post: *nodes, body: {metadata: {name: $ns}, spec: {podCIDR: 10.1.0.1/24, podCIDRs: [10.0.0.0/24], configSource: {configMap: {name: a}}}}}

a node's CIDRs and provider are set once:
  - {post: /api/v1/nodes, body: {metadata: {name: $ns}}, only: []}
  - {patch: *node, body: {spec: {podCIDR: 10.0.0.0/24, providerID: a}}, only: [spec]}
  - {patch: *node, body: {spec: {podCIDR: 10.1.0.0/24, providerID: b, externalID: c}}}
  - {patch: /api/v1/nodes/$ns/status, body: {status: {addresses: [{type: Hostname, address: a}, {type: Hostname, address: a}], allocatable: {cpu: -1}}}}
  - {delete: *node, only: []}

a node's row shows its readiness, roles and addresses:
  - post: /api/v1/nodes
    body:
      metadata: {name: $ns, labels: {node-role.kubernetes.io/worker: "", kubernetes.io/role: edge}}
      spec: {unschedulable: true}
      status:
        conditions: [{type: Ready, status: Unknown}]
        addresses: [{type: InternalIP, address: 10.0.0.1}]
        nodeInfo: {kubeletVersion: v1.34.0, osImage: Linux}
    only: []
  - get: /api/v1/nodes?fieldSelector=spec.unschedulable=true,metadata.name=$ns
    <<: *table
    only: [*names, *priorities, rows.0.cells.1, rows.0.cells.2, rows.0.cells.4, rows.0.cells.5, rows.0.cells.6, rows.0.cells.7, rows.0.cells.8]
  - {delete: *node, only: []}

endpoints need reachable addresses and sound ports:
  - post: /api/v1/namespaces/$ns/endpoints
    body:
      metadata: {name: e}
      subsets:
        - {ports: [{port: 80}]}
        - addresses: [{ip: 127.0.0.1}, {ip: bad, hostname: A, nodeName: ""}, {ip: 224.0.0.1}, {ip: "ff02::1"}, {ip: 224.0.1.1}]
          notReadyAddresses: [{ip: 0.0.0.0}, {ip: 169.254.0.1}, {ip: "::ffff:127.0.0.1"}]
          ports: [{port: 0}, {name: B, port: 1, protocol: ICMP, appProtocol: "a b"}]
    only: [details]
  - put: &endpoints /api/v1/namespaces/$ns/endpoints/e
    body: {metadata: {name: e}, subsets: [{addresses: [{ip: "fd00::1"}, {ip: 10.0.0.1}], ports: [{name: b, port: 81}, {name: a, port: 80}]}]}
  - {get: *endpoints, <<: *table, only: [*names, rows.0.cells.1]}

a core event belongs in its subject's namespace:
  - {post: *events, body: {metadata: {name: e}, involvedObject: {kind: Node, name: a}}}
  - {post: *events, body: {metadata: {name: e}, involvedObject: {namespace: other}}}
  - {post: *events, body: {metadata: {name: e}, eventTime: "2020-01-01T00:00:00.000001Z"}}
  - {post: *events, body: {metadata: {name: "Any:name", finalizers: [bare]}, involvedObject: {namespace: $ns}}}

a new event is held to stricter rules:
  - post: *new-events
    body: {metadata: {name: "Any:name"}, regarding: {namespace: $ns}, series: {count: 1}, deprecatedCount: 1, deprecatedSource: {host: h}, deprecatedFirstTimestamp: "2020-01-01T00:00:00Z"}
  - {post: *new-events, body: *new-event, set: {reportingController: "a b", action: "", type: Odd}}
  - {post: *new-events, body: *new-event}
  - patch: &event /apis/events.k8s.io/v1/namespaces/$ns/events/e
    body: {note: other, reason: Other, reportingController: other, reportingInstance: other, regarding: {name: q}, related: {name: r}, deprecatedCount: 2}
  - {patch: *event, body: {series: {count: 2, lastObservedTime: "2020-01-01T00:00:01.000000Z"}}}
  - {get: /api/v1/namespaces/$ns/events/e}

events are selected and shown alike in both groups:
  - {post: *new-events, body: *new-event, only: []}
  - get: /api/v1/namespaces/$ns/events?fieldSelector=source=example.com/tester,involvedObject.name=p,type=Normal
    <<: *table
    only: &cells [*names, *priorities, rows.*.cells.1, rows.*.cells.2, rows.*.cells.3, rows.*.cells.4, rows.*.cells.5, rows.*.cells.6, rows.*.cells.8, rows.*.cells.9]
  - {get: "/apis/events.k8s.io/v1/namespaces/$ns/events?fieldSelector=regarding.name=p,reportingController=example.com/tester", <<: *table, only: *cells}
  - {get: "/apis/events.k8s.io/v1/namespaces/$ns/events?fieldSelector=involvedObject.name=p"}
  - {delete: "/api/v1/namespaces/$ns/events/e?propagationPolicy=Foreground"}
