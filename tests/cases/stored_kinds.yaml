# The kinds that are stored without validation of their own: their defaults, update rules and tables.
.steps:
  - &table {headers: {Accept: "application/json;as=Table;v=v1;g=meta.k8s.io"}}
.columns: [&names columnDefinitions.*.name, &types columnDefinitions.*.type, &wide columnDefinitions.*.priority]
.cells: [&c1 rows.*.cells.1, &c2 rows.*.cells.2, &c3 rows.*.cells.3, &c4 rows.*.cells.4, &c5 rows.*.cells.5]
.paths:
  - &v1s /apis/autoscaling/v1/namespaces/$ns/horizontalpodautoscalers
  - &v2s /apis/autoscaling/v2/namespaces/$ns/horizontalpodautoscalers
  - &v1 /apis/autoscaling/v1/namespaces/$ns/horizontalpodautoscalers/a
  - &v2 /apis/autoscaling/v2/namespaces/$ns/horizontalpodautoscalers/a
.autoscaler: &autoscaler {metadata: {name: a}, spec: {maxReplicas: 3, scaleTargetRef: &target {apiVersion: apps/v1, kind: Deployment, name: web}}}
.metric: &metric {name: m, selector: {matchLabels: {a: b}}}
.devices: &devices
  devices:
    requests:
      - {name: a, exactly: {deviceClassName: c}}
      - {name: b, firstAvailable: [{name: x, deviceClassName: c, allocationMode: All}, {name: z, deviceClassName: c}]}
.rules: &rules [{apiGroups: [none.example.com], apiVersions: [v1], resources: [nones], operations: [CREATE]}]

an autoscaler gets its defaults in both versions:
  - {post: *v1s, body: *autoscaler}
  - {get: *v2}
  - {patch: *v1, body: {spec: {targetCPUUtilizationPercentage: 50}}}
  - {patch: /apis/autoscaling/v1/namespaces/$ns/horizontalpodautoscalers/a/status, body: {status: {currentReplicas: 2, currentCPUUtilizationPercentage: 20}}}
  - {patch: *v2, body: {spec: {behavior: {scaleDown: {selectPolicy: Min, tolerance: "0.5"}}}}}
  - {<<: *table, get: *v1s, only: [*names, *types, *c1, *c2, *c3, *c4, *c5]}

a write through v1 keeps what only v2 can say:
  - post: *v2s
    body: *autoscaler
    set:
      spec.behavior: {scaleUp: {stabilizationWindowSeconds: 5}}
      spec.metrics:
        - {type: Object, object: {describedObject: *target, metric: *metric, target: {type: Value, value: 2k}}}
        - {type: External, external: {metric: *metric, target: {type: AverageValue, averageValue: "5"}}}
        - {type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 60}}}
        - {type: Pods, pods: {metric: *metric, target: {type: AverageValue, averageValue: 500m}}}
        - {type: Resource, resource: {name: memory, target: {type: AverageValue, averageValue: 1Gi}}}
        - {type: ContainerResource, containerResource: {name: cpu, container: c, target: {type: Utilization, averageUtilization: 70}}}
    only: []
  - patch: /apis/autoscaling/v2/namespaces/$ns/horizontalpodautoscalers/a/status
    body:
      status:
        conditions: [{type: AbleToScale, status: "True", reason: Ready}]
        currentMetrics:
          - {type: Object, object: {describedObject: *target, metric: *metric, current: {value: 1k}}}
          - {type: External, external: {metric: *metric, current: {averageValue: "4"}}}
          - {type: Resource, resource: {name: cpu, current: {averageUtilization: 30}}}
    only: []
  - {<<: *table, get: *v2s, only: [*c2]}
  - {get: *v1}
  - {patch: *v1, body: {metadata: {annotations: {autoscaling.alpha.kubernetes.io/conditions: null}}, spec: {maxReplicas: 4}}}
  - {get: *v2}

an annotation of v1 that cannot be read is ignored:
  - post: *v1s
    body: *autoscaler
    set:
      metadata.annotations:
        autoscaling.alpha.kubernetes.io/metrics: '[{"type": "Pods", "pods": 7}]'
        autoscaling.alpha.kubernetes.io/behavior: "{"
        autoscaling.alpha.kubernetes.io/conditions: '[{"type": "AbleToScale"}]'
  - {get: *v2}

an ingress shows its hosts and addresses:
  - post: &ingresses /apis/networking.k8s.io/v1/namespaces/$ns/ingresses
    body: {metadata: {name: a}, spec: {ingressClassName: c, tls: [{}], rules: [{host: a.io}, {}, {host: b.io}, {host: c.io}, {host: d.io}]}, status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}}
  - {post: *ingresses, body: {metadata: {name: b}, spec: {rules: [{}]}}, only: []}
  - {patch: /apis/networking.k8s.io/v1/namespaces/$ns/ingresses/a/status, body: {status: {loadBalancer: {ingress: [{hostname: lb.example.com}, {ip: 192.0.2.1}]}}}, only: []}
  - {<<: *table, get: *ingresses, only: [*names, *types, *c1, *c2, *c3, *c4]}

a network policy gets its types and protocols:
  - {post: &policies /apis/networking.k8s.io/v1/namespaces/$ns/networkpolicies, body: {metadata: {name: a}}}
  - {post: *policies, body: {metadata: {name: b}, spec: {podSelector: {matchLabels: {a: b}}, egress: [{ports: [{port: 53}]}]}}}
  - {<<: *table, get: *policies, only: [*names, *types, *c1]}

an ingress class shows its parameters:
  - {post: /apis/networking.k8s.io/v1/ingressclasses, body: {metadata: {name: $ns}, spec: {controller: example.com/c, parameters: {apiGroup: example.com, kind: Config, name: c}}}}
  - {<<: *table, get: &class /apis/networking.k8s.io/v1/ingressclasses/$ns, only: [*names, *types, *c1, *c2]}
  - {delete: *class}

an IP address is named by its canonical form:
  - {post: &addresses "/apis/networking.k8s.io/v1/ipaddresses?dryRun=All", body: &address {metadata: {name: "2001:db8::1"}, spec: {parentRef: {resource: things, name: a}}}}
  - {post: *addresses, body: *address, set: {metadata.name: "2001:db8:0::1"}}
  - {post: *addresses, body: *address, set: {metadata.name: web}}

an endpoint slice counts changes to its labels and shows its first addresses:
  - post: &slices /apis/discovery.k8s.io/v1/namespaces/$ns/endpointslices
    body: {metadata: {name: a}, addressType: IPv4, ports: [{port: 80}, {name: web}], endpoints: [{addresses: [10.0.0.1, 10.0.0.2]}, {addresses: [10.0.0.3, 10.0.0.4]}]}
  - {post: *slices, body: {metadata: {name: b}, addressType: IPv6}}
  - {patch: /apis/discovery.k8s.io/v1/namespaces/$ns/endpointslices/a, body: {metadata: {labels: {a: b}}}, only: [metadata.generation]}
  - {<<: *table, get: *slices, only: [*names, *types, *c1, *c2, *c3]}

a priority class preempts by default:
  - {post: /apis/scheduling.k8s.io/v1/priorityclasses, body: {metadata: {name: $ns}, value: 7}}
  - {<<: *table, get: &priority /apis/scheduling.k8s.io/v1/priorityclasses/$ns, only: [*names, *types, *c1, *c2, *c4]}
  - {delete: *priority}

a runtime class can be created by an update but never updated blindly:
  - &put-runtime {put: &runtime /apis/node.k8s.io/v1/runtimeclasses/$ns, body: {metadata: {name: $ns}, handler: h}}
  - *put-runtime
  - {<<: *table, get: *runtime, only: [*names, *types, *c1]}
  - {delete: *runtime}

a signing request is approved through one subresource and issued through another:
  - post: /apis/certificates.k8s.io/v1/certificatesigningrequests
    body: {metadata: {name: $ns}, spec: {signerName: example.com/$ns, usages: [client auth], expirationSeconds: 7200, request: LS0tLS1CRUdJTiBDRVJUSUZJQ0FURSBSRVFVRVNULS0tLS0KTUlHTU1FQUNBUUF3RFRFTE1Ba0dBMVVFQXd3Q2JXVXdLakFGQmdNclpYQURJUUJ2aWtJT1NoT0ZwbVRCT1laKwpZN1BFZ1IvM0ZabnkyZFd1ajdPVGVRY2gwcUFBTUFVR0F5dGxjQU5CQVBCUnlncnlPdlRIbW9WSXpRcHJyd1ZUCmpjY1JIbVNGOHo3QWloSHBUVGhGYnJaQVUxbU5FcFM2RDg0Mm53S0FWQTZSYTQ3UHJqVzN3TnMwcXZ5UDh3dz0KLS0tLS1FTkQgQ0VSVElGSUNBVEUgUkVRVUVTVC0tLS0tCg==}}
    only: [status]
  - {patch: &request /apis/certificates.k8s.io/v1/certificatesigningrequests/$ns, body: {spec: {expirationSeconds: 900}}, only: [spec.expirationSeconds]}
  - {patch: &request-status /apis/certificates.k8s.io/v1/certificatesigningrequests/$ns/status, body: &approved {status: {conditions: [{type: Approved, status: "True"}]}}, only: [status, details.causes.*.field]}
  - {patch: &approval /apis/certificates.k8s.io/v1/certificatesigningrequests/$ns/approval, body: {status: {certificate: AAAA}}, only: [status, details.causes.*.field]}
  - {patch: *approval, body: *approved, only: [status]}
  - {patch: *request-status, body: {status: {conditions: [{type: Failed, status: "True"}]}}, only: [status, details.causes.*.field]}
  - {patch: *approval, body: {status: {conditions: [{type: Denied, status: "True"}]}}, only: [status, details.causes.*.field]}
  - {<<: *table, get: "/apis/certificates.k8s.io/v1/certificatesigningrequests?fieldSelector=spec.signerName=example.com/$ns", only: [*names, *types, *c2, *c4, *c5]}
  - {delete: *request}

a resource claim gets its defaults, and is returned when deleted:
  - {post: &claims /apis/resource.k8s.io/v1/namespaces/$ns/resourceclaims, body: {metadata: {name: a}, spec: *devices}}
  - {patch: /apis/resource.k8s.io/v1/namespaces/$ns/resourceclaims/a/status, body: {metadata: {labels: {a: b}}, status: {allocation: {}}}, only: [metadata, status]}
  - {<<: *table, get: *claims, only: [*names, *types, *c1]}
  - {delete: /apis/resource.k8s.io/v1/namespaces/$ns/resourceclaims/a, only: [kind]}
  - {post: /apis/resource.k8s.io/v1/namespaces/$ns/resourceclaimtemplates, body: {metadata: {name: a}, spec: {spec: *devices}}}

a resource slice is found by its driver:
  - {post: /apis/resource.k8s.io/v1/resourceslices, body: {metadata: {name: $ns}, spec: {driver: $ns.example.com, nodeName: n1, pool: {name: p, resourceSliceCount: 1}}}}
  - {<<: *table, get: "/apis/resource.k8s.io/v1/resourceslices?fieldSelector=spec.driver=$ns.example.com,spec.nodeName=n1", only: [*names, *types, *c1, *c2, *c3]}
  - {delete: /apis/resource.k8s.io/v1/resourceslices/$ns, only: [kind]}

roles and bindings take any path segment as a name, and can be created by an update:
  - {put: "/apis/rbac.authorization.k8s.io/v1/namespaces/$ns/roles/Team:read", body: {metadata: {name: "Team:read"}}}
  - put: "/apis/rbac.authorization.k8s.io/v1/namespaces/$ns/rolebindings/Team:read"
    body:
      metadata: {name: "Team:read"}
      roleRef: {kind: Role, name: "Team:read"}
      subjects: [{kind: User, name: a}, {kind: User, name: b}, {kind: Group, name: g}, {kind: ServiceAccount, name: s, namespace: $ns}]
  - {<<: *table, get: /apis/rbac.authorization.k8s.io/v1/namespaces/$ns/rolebindings, only: [*names, *types, *wide, *c1, *c3, *c4, *c5]}

an admission policy and its binding show their parameters:
  - post: /apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies
    body: &policy {metadata: {name: $ns}, spec: {paramKind: {apiVersion: example.com/v1, kind: Limit}, matchConstraints: {resourceRules: *rules}, validations: [{expression: "true"}]}}
    only: [metadata.generation]
  - {put: &policy-path /apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies/$ns, body: *policy}
  - {<<: *table, get: *policy-path, only: [*names, *types, *c1, *c2]}
  - {delete: *policy-path}
  - post: /apis/admissionregistration.k8s.io/v1/validatingadmissionpolicybindings
    body: {metadata: {name: $ns}, spec: {policyName: $ns, validationActions: [Audit], paramRef: {name: a, parameterNotFoundAction: Allow}}}
    only: [metadata.generation]
  - {<<: *table, get: &binding /apis/admissionregistration.k8s.io/v1/validatingadmissionpolicybindings/$ns, only: [*names, *types, *c1, *c2]}
  - {delete: *binding}

a quota shows its use, and is returned when deleted:
  - {post: /api/v1/namespaces/$ns/resourcequotas, body: {metadata: {name: a}, spec: {hard: &hard {pods: "5", limits.cpu: "2", requests.cpu: "1"}}}}
  - {patch: /api/v1/namespaces/$ns/resourcequotas/a/status, body: {status: {hard: *hard}}, only: []}
  - {<<: *table, get: &quota /api/v1/namespaces/$ns/resourcequotas/a, only: [*names, *types, *c1, *c2]}
  - {delete: *quota, only: [kind]}
