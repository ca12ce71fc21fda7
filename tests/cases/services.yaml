# Services: defaults, validation, cluster IPs and node ports.
.services: &services /api/v1/namespaces/$ns/services
.web: &web /api/v1/namespaces/$ns/services/web
.create: &create {post: *services, body: &body {metadata: {name: web}, spec: {ports: [{port: 80}]}}, as: made, only: []}
.try: &try {post: "/api/v1/namespaces/$ns/services?dryRun=All", body: *body}
.shape: &shape
  [spec.type, spec.ipFamilies, spec.ipFamilyPolicy, spec.internalTrafficPolicy, spec.externalTrafficPolicy, spec.allocateLoadBalancerNodePorts, spec.sessionAffinityConfig, spec.loadBalancerClass, status]
.table: &table
  get: *web
  headers: {Accept: "application/json;as=Table;v=v1;g=meta.k8s.io"}

an invalid service is refused with every fault named:
  - <<: *try
    set:
      metadata.annotations: {service.kubernetes.io/topology-mode: Auto, service.kubernetes.io/topology-aware-hints: "Off"}
      spec:
        ports:
          - {name: a, port: 80, nodePort: 30001}
          - {name: a, port: 80, nodePort: 30001, targetPort: "80"}
          - {name: B, port: 0, protocol: ICMP, appProtocol: "a b"}
          - {port: 81, targetPort: a--b}
        selector: {"a b": "c d"}
        sessionAffinity: ClientIP
        sessionAffinityConfig: {clientIP: {timeoutSeconds: 0}}
        loadBalancerSourceRanges: [" 10.0.0.0/8 ", bad]
        allocateLoadBalancerNodePorts: false
        loadBalancerClass: a
        externalTrafficPolicy: Local
        internalTrafficPolicy: Near
        healthCheckNodePort: 30002
        trafficDistribution: Far
  - {<<: *try, set: {spec.type: Odd, spec.sessionAffinity: Odd, spec.externalIPs: [bad, 127.0.0.1]}}
  - {<<: *try, set: {spec.type: NodePort, spec.clusterIP: None, spec.externalTrafficPolicy: Odd}}
  - <<: *try
    set: {spec.type: LoadBalancer, spec.loadBalancerClass: "a b", metadata.annotations: {service.beta.kubernetes.io/load-balancer-source-ranges: "10.0.0.0/8, bad"}}
  - {<<: *try, set: {spec: {type: ExternalName, clusterIP: 10.96.0.9, ipFamilies: [IPv4], ipFamilyPolicy: SingleStack}}}
  - {<<: *try, set: {spec: {type: ExternalName, externalName: Not_A_Host}}}

cluster IPs and families must agree with each other and with the cluster:
  - {<<: *try, set: {spec.clusterIP: bad}}
  - {<<: *try, set: {spec.clusterIPs: [10.96.0.9]}}
  - {<<: *try, set: {spec.clusterIP: None, spec.clusterIPs: [None, 10.96.0.9]}}
  - {<<: *try, set: {spec.clusterIP: 10.96.0.9, spec.clusterIPs: [10.96.0.9, 10.96.0.8]}}
  - {<<: *try, set: {spec.clusterIP: 10.96.0.9, spec.ipFamilies: [IPv6]}}
  - {<<: *try, set: {spec.clusterIP: "fd00::1"}}
  - {<<: *try, set: {spec.ipFamilies: [IPv5, IPv5], spec.ipFamilyPolicy: Odd}}
  - {<<: *try, set: {spec.ipFamilies: [IPv6]}}
  - {<<: *try, set: {spec.ipFamilies: [IPv4, IPv6]}}
  - {<<: *try, set: {spec.ipFamilyPolicy: RequireDualStack}}
  - {<<: *try, set: {spec.ipFamilyPolicy: PreferDualStack}, only: *shape}
  - {<<: *create, set: {spec.clusterIP: 10.97.0.9}, only: [details]}
  - {<<: *create, set: {spec.clusterIP: 10.96.0.1}, only: [details]}
  - {<<: *create, set: {spec.clusterIP: 10.96.255.255}, only: [details]}

a headless service with no selector is of both families:
  - {post: *services, body: {metadata: {name: web}, spec: {clusterIP: None}}}
  - {patch: *web, body: {spec: {ipFamilies: [IPv4]}}}
  - {patch: *web, body: {spec: {ipFamilyPolicy: SingleStack}}}
  - {patch: *web, body: {spec: {clusterIP: 10.96.0.9, ports: [{port: 80}]}}}
  - {<<: *try, set: {metadata.name: other, spec.clusterIP: None, spec.ipFamilies: [IPv6]}}

fields with no effect get a warning:
  - {<<: *try, set: {spec.clusterIP: None, spec.sessionAffinity: ClientIP}}
  - {<<: *try, set: {spec.clusterIP: None, spec.externalIPs: [192.0.2.1]}}
  - {<<: *try, set: {spec.clusterIP: None, spec.externalName: a}}
  - {<<: *try, set: {spec: {type: ExternalName, externalName: a.example., externalIPs: [192.0.2.1], internalTrafficPolicy: Local}}}

what was allocated survives sending the manifest again:
  - {<<: *create, set: &local {spec.type: LoadBalancer, spec.externalTrafficPolicy: Local}, only: *shape}
  - {put: *web, body: *body, set: *local, same_version: made, only: []}
  - {patch: *web, body: {spec: {healthCheckNodePort: 1, loadBalancerClass: a}}}
  - {patch: *web, body: {spec: {externalTrafficPolicy: Cluster}}, only: [spec.healthCheckNodePort]}
  - {patch: *web, body: {spec: {externalTrafficPolicy: Local, healthCheckNodePort: "${made.spec.healthCheckNodePort}"}}, only: []}
  - {delete: *web, only: []}

a node port has one holder until it is given up:
  - {<<: *create, set: {spec.type: NodePort}}
  - &second {post: *services, body: *body, set: {metadata.name: second, spec.type: NodePort, spec.ports: "${made.spec.ports}"}, only: [details]}
  - {patch: *web, body: {spec: {type: ClusterIP}}, only: [spec.ports, spec.externalTrafficPolicy]}
  - *second
  - {patch: *web, body: {spec: {type: NodePort, ports: "${made.spec.ports}"}}}
  - {patch: *web, body: {spec: {type: NodePort, ports: [{port: 80, nodePort: 80}]}}}
  - {delete: /api/v1/namespaces/$ns/services/second, only: []}

one port in two protocols shares its node port:
  - {<<: *create, set: {spec.type: NodePort, spec.ports: [{name: a, port: 53}, {name: b, port: 53, protocol: UDP}]}}
  - {get: *web, until: {spec.ports.1.nodePort: "${made.spec.ports.0.nodePort}"}, only: []}
  - {delete: *web, only: []}

a deleted service frees its address:
  - *create
  - {delete: *web, only: []}
  - {<<: *create, set: {spec.clusterIP: "${made.spec.clusterIP}"}}

a change of type clears what the old type used:
  - {<<: *create, set: {spec.type: LoadBalancer, spec.loadBalancerClass: a, spec.externalTrafficPolicy: Local}}
  - {patch: /api/v1/namespaces/$ns/services/web/status, body: {status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}}, only: [status]}
  - {patch: *web, body: {spec: {type: ExternalName, externalName: a.example}}}
  - {patch: *web, body: {spec: {type: ClusterIP, clusterIP: "${made.spec.clusterIP}"}}, only: *shape}
  - {patch: *web, body: {spec: {type: LoadBalancer, allocateLoadBalancerNodePorts: false}}, only: [spec.ports]}
  - {patch: *web, body: {spec: {type: ClusterIP, allocateLoadBalancerNodePorts: true}}}

a balancer that stops allocating node ports drops those left out:
  - {<<: *create, set: {spec.type: LoadBalancer}}
  - {put: *web, body: *body, set: {spec.type: LoadBalancer, spec.allocateLoadBalancerNodePorts: false}, only: [spec.ports]}

only a load balancer has ingress points:
  - {<<: *create, set: {spec.type: LoadBalancer, spec.allocateLoadBalancerNodePorts: false, spec.selector: {b: "2", a: "1"}}}
  - {<<: *table, only: &cells [columnDefinitions.*.name, columnDefinitions.*.priority, rows.0.cells.1, rows.0.cells.3, rows.0.cells.4, rows.0.cells.6]}
  - patch: &status /api/v1/namespaces/$ns/services/web/status
    body: {status: {loadBalancer: {ingress: [{ip: bad, ipMode: Odd}, {hostname: 192.0.2.1, ipMode: VIP}, {hostname: A}]}}}
  - {patch: *status, body: &points {status: {loadBalancer: {ingress: [{hostname: a-rather-long-name.example}, {ip: 192.0.2.1}]}}}, only: [status]}
  - {patch: *web, body: {spec: {externalIPs: [192.0.2.9]}}, only: []}
  - {<<: *table, only: *cells}
  - {patch: *web, body: {spec: {type: ClusterIP}}, only: *shape}
  - {patch: *status, body: *points}
  - {get: "/api/v1/namespaces/$ns/services?fieldSelector=spec.type=ClusterIP,spec.clusterIP=${made.spec.clusterIP}", only: [items.*.metadata.name]}
