# Ingresses, network policies, addresses, endpoint slices and autoscalers: what is refused, and what draws a warning.

.anchors:
  - &backend {service: {name: s, port: {number: 80}}}
  - &ingress
    post: /apis/networking.k8s.io/v1/namespaces/$ns/ingresses?dryRun=All
    body: &ingressBody {apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: x}, spec: {ingressClassName: c, defaultBackend: {service: {name: s, port: {number: 80}}}}}
  - &ingressClass
    post: /apis/networking.k8s.io/v1/ingressclasses?dryRun=All
    body: &ingressClassBody {apiVersion: networking.k8s.io/v1, kind: IngressClass, metadata: {name: $ns}, spec: {controller: example.com/c}}
  - &policy
    post: /apis/networking.k8s.io/v1/namespaces/$ns/networkpolicies?dryRun=All
    body: &policyBody {apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: x}, spec: {}}
  - &address
    post: /apis/networking.k8s.io/v1/ipaddresses?dryRun=All
    body: &addressBody {apiVersion: networking.k8s.io/v1, kind: IPAddress, metadata: {name: 192.0.2.77}, spec: {parentRef: {resource: services, name: s}}}
  - &cidr
    post: /apis/networking.k8s.io/v1/servicecidrs?dryRun=All
    body: &cidrBody {apiVersion: networking.k8s.io/v1, kind: ServiceCIDR, metadata: {name: $ns}, spec: {cidrs: [198.51.100.0/28]}}
  - &slice
    post: /apis/discovery.k8s.io/v1/namespaces/$ns/endpointslices?dryRun=All
    body: &sliceBody {apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: x}, addressType: IPv4}
  - &endpoints
    post: /api/v1/namespaces/$ns/endpoints?dryRun=All
    body: &endpointsBody {apiVersion: v1, kind: Endpoints, metadata: {name: x}, subsets: []}
  - &v2
    post: /apis/autoscaling/v2/namespaces/$ns/horizontalpodautoscalers?dryRun=All
    body: &v2Body {apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: x}, spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: d}, maxReplicas: 5}}
  - &v1
    post: /apis/autoscaling/v1/namespaces/$ns/horizontalpodautoscalers?dryRun=All
    body: &v1Body {apiVersion: autoscaling/v1, kind: HorizontalPodAutoscaler, metadata: {name: x}, spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: d}, maxReplicas: 5}}

"an ingress needs rules or a default backend":
  - {<<: *ingress, set: {spec: {}}}
  - {<<: *ingress, set: {spec: {ingressClassName: c, rules: [{}]}}}
  - {<<: *ingress, set: {spec: {tls: [{}]}}}

"a prefix path is absolute and unambiguous":
  - {<<: *ingress, set: {spec.rules: [{http: {paths: [{path: '', pathType: Prefix, backend: *backend}, {path: 'a', pathType: Prefix, backend: *backend}, {path: '/a//b', pathType: Prefix, backend: *backend}, {path: '/a/./b', pathType: Prefix, backend: *backend}, {path: '/a/../b', pathType: Prefix, backend: *backend}, {path: '/a%2fb', pathType: Prefix, backend: *backend}, {path: '/a%2Fb', pathType: Prefix, backend: *backend}, {path: '/a/..', pathType: Prefix, backend: *backend}, {path: '/a/.', pathType: Prefix, backend: *backend}, {path: '/.well-known', pathType: Prefix, backend: *backend}, {path: '/a..', pathType: Prefix, backend: *backend}, {path: '/a(/|$)(.*)', pathType: Prefix, backend: *backend}, {path: '/a b', pathType: Prefix, backend: *backend}]}}]}}

"an exact path is absolute and unambiguous":
  - {<<: *ingress, set: {spec.rules: [{http: {paths: [{path: '', pathType: Exact, backend: *backend}, {path: 'a', pathType: Exact, backend: *backend}, {path: '/a//b', pathType: Exact, backend: *backend}, {path: '/a/./b', pathType: Exact, backend: *backend}]}}]}}

"an implementation-specific path is empty or absolute":
  - {<<: *ingress, set: {spec.rules: [{http: {paths: [{path: '', pathType: ImplementationSpecific, backend: *backend}, {path: 'a', pathType: ImplementationSpecific, backend: *backend}, {path: '/a//b', pathType: ImplementationSpecific, backend: *backend}, {path: '/a/./b', pathType: ImplementationSpecific, backend: *backend}, {path: '/a/../b', pathType: ImplementationSpecific, backend: *backend}]}}]}}

"a path without a known type":
  - {<<: *ingress, set: {spec.rules: [{http: {paths: [{path: a}, {path: a, pathType: ''}, {path: a, pathType: Regex, backend: *backend}]}}]}}

"an http rule needs paths":
  - {<<: *ingress, set: {spec.rules: [{http: {}}, {http: {paths: []}}]}}

"a backend is a service or a resource":
  - {<<: *ingress, set: {spec.rules: [{http: {paths: [{path: /, pathType: Prefix, backend: {}}, {path: /, pathType: Prefix, backend: {service: {name: S}, resource: {kind: K, name: r}}}, {path: /, pathType: Prefix, backend: {resource: {kind: K, name: r}}}]}}]}}
  - {<<: *ingress, set: {spec.defaultBackend: {}}}

"a service backend is validated":
  - {<<: *ingress, set: {spec.rules: [{http: {paths: [{path: /, pathType: Prefix, backend: {service: {}}}, {path: /, pathType: Prefix, backend: {service: {name: 1a, port: {number: 70000}}}}, {path: /, pathType: Prefix, backend: {service: {name: a.b, port: {name: Http}}}}, {path: /, pathType: Prefix, backend: {service: {name: s, port: {name: A, number: -1}}}}, {path: /, pathType: Prefix, backend: {service: {name: s, port: {name: '', number: 0}}}}]}}]}}

"a resource backend is validated":
  - {<<: *ingress, set: {spec.rules: [{http: {paths: [{path: /, pathType: Prefix, backend: {resource: {}}}, {path: /, pathType: Prefix, backend: {resource: {apiGroup: '', kind: a/b, name: '..'}}}, {path: /, pathType: Prefix, backend: {resource: {apiGroup: A_b, kind: K, name: Any Name}}}]}}]}}

"rule hosts may start with a wildcard":
  - {<<: *ingress, set: {spec.rules: [{host: '*.example.com'}, {host: 'a.*.com'}, {host: '*a.com'}, {host: '*.*.com'}, {host: A.com}, {host: a.com.}, {host: localhost}, {host: '::1'}, {host: 010.0.0.1}, {host: 1.2.3.4}, {host: ''}, {host: '*.'}]}}
  - {<<: *ingress, set: {spec.rules: [{host: '*.a.com', http: {}}]}}

"tls hosts may be addresses":
  - {<<: *ingress, set: {spec.tls: [{hosts: ['*.example.com', 'a.*.com', '*a.com', '*.*.com', A.com, a.com., localhost, '::1', 010.0.0.1, 1.2.3.4, '', '*.']}, {secretName: ns/s}, {secretName: ''}]}}

"the class annotation may agree with the field":
  - {<<: *ingress, set: {metadata.annotations: {kubernetes.io/ingress.class: a}, spec.ingressClassName: a}}
  - {<<: *ingress, set: {metadata.annotations: {kubernetes.io/ingress.class: ''}, spec.ingressClassName: null}}
  - {<<: *ingress, set: {spec.ingressClassName: A}}

"an ingress update is validated, but for its class annotation":
  - {post: /apis/networking.k8s.io/v1/namespaces/$ns/ingresses, body: *ingressBody, only: []}
  - {patch: /apis/networking.k8s.io/v1/namespaces/$ns/ingresses/x, body: {metadata: {annotations: {kubernetes.io/ingress.class: a}}, spec: {ingressClassName: null}}}
  - {patch: /apis/networking.k8s.io/v1/namespaces/$ns/ingresses/x, body: {spec: {ingressClassName: b}}}
  - {patch: /apis/networking.k8s.io/v1/namespaces/$ns/ingresses/x, body: {spec: {defaultBackend: null}}}
  - {patch: /apis/networking.k8s.io/v1/namespaces/$ns/ingresses/x, body: {spec: {tls: [{secretName: A}]}}}

"an ingress status is validated":
  - {post: /apis/networking.k8s.io/v1/namespaces/$ns/ingresses, body: *ingressBody, only: []}
  - {patch: /apis/networking.k8s.io/v1/namespaces/$ns/ingresses/x/status, body: {status: {loadBalancer: {ingress: [{ip: a}, {hostname: 1.2.3.4}, {hostname: A}, {ports: [{port: 0, protocol: x}]}, {}]}}}}
  - {patch: /apis/networking.k8s.io/v1/namespaces/$ns/ingresses/x/status, body: {status: {loadBalancer: {ingress: [{ip: 010.0.0.1}]}}}}
  - {patch: /apis/networking.k8s.io/v1/namespaces/$ns/ingresses/x/status, body: {status: {loadBalancer: {ingress: [{ip: 10.0.0.1, hostname: a.com}]}}}}

"a controller is a domain and a path":
  - {<<: *ingressClass, set: {spec: {}}}
  - {<<: *ingressClass, set: {spec.controller: 'a/'}}
  - {<<: *ingressClass, set: {spec.controller: '/a'}}
  - {<<: *ingressClass, set: {spec.controller: 'A.com/a'}}
  - {<<: *ingressClass, set: {spec.controller: 'a/b/c:d'}}
  - {<<: *ingressClass, set: {spec.controller: 'a.com/a b'}}
  - {<<: *ingressClass, set: {spec.controller: 'a.com/aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa'}}

"class parameters are validated":
  - {<<: *ingressClass, set: {spec.parameters: {}}}
  - {<<: *ingressClass, set: {spec.parameters: {apiGroup: '', kind: a/b, name: '%', scope: cluster}}}

"class parameters have a namespace only in that scope":
  - {<<: *ingressClass, set: {spec.parameters: {kind: K, name: p, namespace: a}}}
  - {<<: *ingressClass, set: {spec.parameters: {kind: K, name: p, scope: Namespace}}}
  - {<<: *ingressClass, set: {spec.parameters: {kind: K, name: p, scope: Namespace, namespace: a.b}}}
  - {<<: *ingressClass, set: {spec.parameters: {kind: K, name: p, scope: Namespace, namespace: a}}}
  - {<<: *ingressClass, set: {spec.parameters: {kind: K, name: p, scope: ''}}}

"class parameters can change":
  - {post: /apis/networking.k8s.io/v1/ingressclasses, body: *ingressClassBody, only: []}
  - {patch: /apis/networking.k8s.io/v1/ingressclasses/$ns, body: {spec: {parameters: {kind: K, name: p}}}}
  - {patch: /apis/networking.k8s.io/v1/ingressclasses/$ns, body: {spec: {parameters: {name: ''}}}}
  - {patch: /apis/networking.k8s.io/v1/ingressclasses/$ns, body: {spec: {controller: null}}}
  - {delete: /apis/networking.k8s.io/v1/ingressclasses/$ns, only: []}

"policy selectors are validated":
  - {<<: *policy, set: {spec: {podSelector: {matchLabels: {a: 'b c'}}, egress: [{to: [{namespaceSelector: {matchExpressions: [{key: a, operator: In}]}}, {podSelector: {matchExpressions: [{key: a, operator: In, values: ['*']}]}}]}]}}}

"a peer is a block or selectors":
  - {<<: *policy, set: {spec.ingress: [{from: [{}, {ipBlock: {cidr: 10.0.0.0/8}, podSelector: {}}, {podSelector: {}, namespaceSelector: {}}, {ipBlock: {}}]}]}}

"policy types are validated":
  - {<<: *policy, set: {spec.policyTypes: [ingress, '']}}
  - {<<: *policy, set: {spec.policyTypes: [Ingress, Egress, Other]}}
  - {<<: *policy, set: {spec.policyTypes: [Egress, Egress]}}
  - {<<: *policy, set: {spec.policyTypes: []}}

"port ranges are validated":
  - {<<: *policy, set: {spec.egress: [{ports: [{endPort: 80}, {port: 80, endPort: 80}, {port: 80, endPort: 70000}, {port: 0}, {port: ''}, {protocol: ''}, {protocol: SCTP}, {port: 1, endPort: 0}, {}]}]}}

"exceptions are smaller blocks of the same family":
  - {<<: *policy, set: {spec.egress: [{to: [{ipBlock: {cidr: 10.0.0.0/8, except: [10.0.0.0/8, 11.0.0.0/16, '::/64', 10.1.0.0/16]}}, {ipBlock: {cidr: '::/0', except: [10.0.0.0/8, 'fd00::/8']}}, {ipBlock: {cidr: 0.0.0.0/0, except: ['fd00::/8']}}]}]}}

"malformed blocks are refused":
  - {<<: *policy, set: {spec.egress: [{to: [{ipBlock: {cidr: 10.0.0.0/8, except: [a, '', 11.0.0.0/16]}}, {ipBlock: {cidr: 10.0.0.0/33, except: [a]}}]}]}}

"unusual blocks draw warnings":
  - {<<: *policy, set: {spec.egress: [{to: [{ipBlock: {cidr: 010.0.0.0/8}}]}]}}
  - {<<: *policy, set: {spec.egress: [{to: [{ipBlock: {cidr: 10.0.0.0/8, except: [10.0.0.1/24]}}]}]}}
  - {<<: *policy, set: {spec.egress: [{to: [{ipBlock: {cidr: 'FD00::/8'}}]}]}}
  - {<<: *policy, set: {spec.egress: [{to: [{ipBlock: {cidr: '::ffff:10.0.0.0/104'}}]}]}}
  - {<<: *policy, set: {spec.egress: [{to: [{ipBlock: {cidr: 10.0.0.1/32}}]}]}}

"a policy update is validated":
  - {post: /apis/networking.k8s.io/v1/namespaces/$ns/networkpolicies, body: *policyBody, only: []}
  - {patch: /apis/networking.k8s.io/v1/namespaces/$ns/networkpolicies/x, body: {spec: {ingress: [{from: [{}]}]}}}
  - {patch: /apis/networking.k8s.io/v1/namespaces/$ns/networkpolicies/x, body: {spec: {ingress: [{from: [{ipBlock: {cidr: 10.0.0.1/8}}]}]}}}
  - {patch: /apis/networking.k8s.io/v1/namespaces/$ns/networkpolicies/x, body: {metadata: {labels: {a: b}}}}

"an address needs a parent":
  - {<<: *address, set: {spec: {}}}
  - {<<: *address, set: {spec.parentRef: {}}}
  - {<<: *address, set: {spec.parentRef: {group: A_b, resource: a/b, name: '..', namespace: '%'}}}
  - {<<: *address, set: {spec.parentRef: {resource: Any, name: Any, namespace: Any}}}

"an address is named in its standard form":
  - {<<: *address, set: {metadata.name: '2001:db8::77'}}
  - {<<: *address, set: {metadata.name: '2001:DB8::77'}}
  - {<<: *address, set: {metadata.name: '192.0.2.077'}}
  - {<<: *address, set: {metadata.name: '::ffff:192.0.2.77'}}

"an address keeps its parent":
  - {post: /apis/networking.k8s.io/v1/ipaddresses, body: *addressBody, set: {metadata.name: 192.0.2.78, spec.parentRef.resource: others}, only: []}
  - {patch: /apis/networking.k8s.io/v1/ipaddresses/192.0.2.78, body: {spec: {parentRef: {name: t}}}}
  - {patch: /apis/networking.k8s.io/v1/ipaddresses/192.0.2.78, body: {spec: {parentRef: null}}}
  - {delete: /apis/networking.k8s.io/v1/ipaddresses/192.0.2.78, only: []}

"a service CIDR has one block of each family":
  - {<<: *cidr, set: {spec: {}}}
  - {<<: *cidr, set: {spec.cidrs: [10.8.0.0/24, 10.9.0.0/24]}}
  - {<<: *cidr, set: {spec.cidrs: [10.8.0.0/24, 'fd00::/64']}}
  - {<<: *cidr, set: {spec.cidrs: [a, b, c]}}
  - {<<: *cidr, set: {spec.cidrs: [10.8.0.0/24, a]}}

"a service CIDR is in its standard form":
  - {<<: *cidr, set: {spec.cidrs: ['10.8.0.1/24']}}
  - {<<: *cidr, set: {spec.cidrs: ['010.8.0.0/24']}}
  - {<<: *cidr, set: {spec.cidrs: ['FD00::/64']}}
  - {<<: *cidr, set: {spec.cidrs: ['::ffff:10.8.0.0/120']}}
  - {<<: *cidr, set: {spec.cidrs: ['10.8.0.0']}}

"a service CIDR can only gain the other family":
  - {post: /apis/networking.k8s.io/v1/servicecidrs, body: *cidrBody, only: []}
  - {patch: '/apis/networking.k8s.io/v1/servicecidrs/$ns?dryRun=All', body: {spec: {cidrs: [198.51.100.0/27]}}, only: [details.causes, spec]}
  - {patch: '/apis/networking.k8s.io/v1/servicecidrs/$ns?dryRun=All', body: {spec: {cidrs: []}}, only: [details.causes, spec]}
  - {patch: '/apis/networking.k8s.io/v1/servicecidrs/$ns?dryRun=All', body: {spec: {cidrs: [198.51.100.0/28, 'fd00::/64']}}, only: [details.causes, spec]}
  - {patch: '/apis/networking.k8s.io/v1/servicecidrs/$ns?dryRun=All', body: {spec: {cidrs: [198.51.100.0/28, 10.8.0.0/24]}}, only: [details.causes, spec]}
  - {patch: '/apis/networking.k8s.io/v1/servicecidrs/$ns?dryRun=All', body: {spec: {cidrs: [198.51.100.0/28, a]}}, only: [details.causes, spec]}
  - {patch: '/apis/networking.k8s.io/v1/servicecidrs/$ns?dryRun=All', body: {spec: {cidrs: ['fd00::/64', 198.51.100.0/28]}}, only: [details.causes, spec]}
  - {delete: /apis/networking.k8s.io/v1/servicecidrs/$ns, only: []}

"the addresses of an IPv4 slice are validated":
  - {<<: *slice, set: {addressType: IPv4, endpoints: [{addresses: [10.0.0.1, 'fd00::1', a.com, '', 127.0.0.1, 0.0.0.0, 169.254.0.1, 224.0.0.1, '::1', '::ffff:10.0.0.1', a, a.com., A.com]}]}}

"the addresses of an IPv6 slice are validated":
  - {<<: *slice, set: {addressType: IPv6, endpoints: [{addresses: [10.0.0.1, 'fd00::1', a.com, '', 127.0.0.1, 0.0.0.0, 169.254.0.1, 224.0.0.1, '::1', '::ffff:10.0.0.1', a, a.com., A.com]}]}}

"the addresses of an FQDN slice are validated":
  - {<<: *slice, set: {addressType: FQDN, endpoints: [{addresses: [10.0.0.1, 'fd00::1', a.com, '', 127.0.0.1, 0.0.0.0, 169.254.0.1, 224.0.0.1, '::1', '::ffff:10.0.0.1', a, a.com., A.com]}]}}

"a slice of an unknown type":
  - {<<: *slice, set: {addressType: IP, endpoints: [{addresses: [a]}, {}]}}

"an endpoint is validated":
  - {<<: *slice, set: {endpoints: [{addresses: []}, {addresses: [10.0.0.1], hostname: a.b, nodeName: A, zone: 'a b'}, {addresses: [10.0.0.1], hostname: '', nodeName: ''}]}}

"an endpoint has at most 100 addresses":
  - {<<: *slice, set: {endpoints: [{addresses: [&ip 10.0.0.1, *ip, *ip, *ip, *ip, *ip, *ip, *ip, *ip, *ip, *ip, *ip, *ip, *ip, *ip, *ip, *ip, *ip, *ip, *ip, *ip, *ip, *ip, *ip, *ip, *ip, *ip, *ip, *ip, *ip, *ip, *ip, *ip, *ip, *ip, *ip, *ip, *ip, *ip, *ip, *ip, *ip, *ip, *ip, *ip, *ip, *ip, *ip, *ip, *ip, *ip, *ip, *ip, *ip, *ip, *ip, *ip, *ip, *ip, *ip, *ip, *ip, *ip, *ip, *ip, *ip, *ip, *ip, *ip, *ip, *ip, *ip, *ip, *ip, *ip, *ip, *ip, *ip, *ip, *ip, *ip, *ip, *ip, *ip, *ip, *ip, *ip, *ip, *ip, *ip, *ip, *ip, *ip, *ip, *ip, *ip, *ip, *ip, *ip, *ip, a]}]}}

"hints are validated":
  - {<<: *slice, set: {endpoints: [{addresses: [10.0.0.1], hints: {forZones: [{name: a}, {name: a}, {name: 'a b'}, {}, {name: 'a b'}], forNodes: [{name: a}, {name: a}, {name: A}, {}]}}]}}

"there are at most eight hints":
  - {<<: *slice, set: {endpoints: [{addresses: [10.0.0.1], hints: {forZones: [{}, {}, {}, {}, {}, {}, {}, {}, {}]}}, {addresses: [10.0.0.1], hints: {forNodes: [{}, {}, {}, {}, {}, {}, {}, {}, {}]}}]}}

"slice ports are validated":
  - {<<: *slice, set: {ports: [{}, {}, {name: A}, {name: a, protocol: tcp}, {name: a}, {name: b, appProtocol: 'a b'}, {name: c, port: 70000}, {name: d, protocol: ''}]}}
  - {<<: *slice, set: {ports: [{port: 0}]}}

"unusual slice addresses draw warnings":
  - {<<: *slice, set: {endpoints: [{addresses: [010.0.0.1]}]}}
  - {<<: *slice, set: {addressType: IPv6, endpoints: [{addresses: ['FD00::1']}]}}
  - {<<: *slice, set: {metadata.labels: {endpointslice.kubernetes.io/managed-by: endpointslice-controller.k8s.io}, endpoints: [{addresses: [010.0.0.1]}]}}

"a slice update is validated":
  - {post: /apis/discovery.k8s.io/v1/namespaces/$ns/endpointslices, body: *sliceBody, only: []}
  - {patch: /apis/discovery.k8s.io/v1/namespaces/$ns/endpointslices/x, body: {endpoints: [{addresses: [a]}]}}
  - {patch: /apis/discovery.k8s.io/v1/namespaces/$ns/endpointslices/x, body: {endpoints: [{addresses: [10.0.0.1], deprecatedTopology: {kubernetes.io/hostname: a}}]}}
  - {patch: /apis/discovery.k8s.io/v1/namespaces/$ns/endpointslices/x, body: {endpoints: [{addresses: [010.0.0.1]}]}}
  - {patch: /apis/discovery.k8s.io/v1/namespaces/$ns/endpointslices/x, body: {addressType: null}}

"the subsets of endpoints are validated":
  - {<<: *endpoints, set: {subsets: [{}, {addresses: [{ip: 127.0.0.1}, {ip: a, hostname: a.b, nodeName: A}, {}], ports: [{port: 0}, {name: A, port: 1, protocol: tcp, appProtocol: 'a b'}]}]}}
  - {<<: *endpoints, set: {subsets: [{notReadyAddresses: [{ip: 010.0.0.1}], ports: [{name: a, port: 1}, {name: a, port: 1}]}]}}

"reading endpoints draws a warning":
  - {get: /api/v1/namespaces/$ns/endpoints/missing}

"replica bounds are validated":
  - {<<: *v2, set: {spec.minReplicas: -1, spec.maxReplicas: -1}}
  - {<<: *v2, set: {spec.minReplicas: 5}}
  - {<<: *v2, set: {spec.minReplicas: 0, spec.metrics: [{type: External, external: {metric: {name: m}, target: {type: Value, value: 1}}}]}}

"a scale target is validated":
  - {<<: *v2, set: {spec.scaleTargetRef: {apiVersion: a/b/c, kind: a/b, name: '..'}}}

"a scale target names its group":
  - {<<: *v2, set: {spec.scaleTargetRef: {name: d, kind: Deployment}}}
  - {<<: *v2, set: {spec.scaleTargetRef: {name: d, kind: Deployment, apiVersion: v1}}}
  - {<<: *v2, set: {spec.scaleTargetRef: {name: d, kind: Deployment, apiVersion: apps/}}}
  - {<<: *v2, set: {spec.scaleTargetRef: {name: d, kind: ReplicationController}}}
  - {<<: *v2, set: {spec.scaleTargetRef: {name: d, kind: ReplicationController, apiVersion: a/b/c}}}

"a metric needs a known type and its source":
  - {<<: *v2, set: {spec.metrics: [{}, {type: resource}, {type: Object}, {type: External}, {type: Resource}, {type: ContainerResource}, {type: Pods, resource: {name: cpu, target: {type: Utilization, averageUtilization: 1}}}]}}

"a metric has one source":
  - {<<: *v2, set: {spec.metrics: [{type: Resource, resource: {}, pods: {}}, {type: Other, external: {}, containerResource: {}}]}}

"empty metric sources are refused":
  - {<<: *v2, set: {spec.metrics: [{type: Object, object: {}}, {type: External, external: {}}, {type: Pods, pods: {}}, {type: Resource, resource: {}}, {type: ContainerResource, containerResource: {}}]}}

"a resource target has one value":
  - {<<: *v2, set: {spec.metrics: [{type: Resource, resource: {name: any, target: {type: Utilization, averageUtilization: 1, averageValue: 1}}}, {type: Resource, resource: {name: any, target: {type: Value, value: 1}}}, {type: Resource, resource: {name: any, target: {type: utilization, averageUtilization: 500}}}, {type: Resource, resource: {name: any, target: {type: Utilization, averageValue: 1Gi}}}, {type: Resource, resource: {name: any, target: {type: AverageValue, averageValue: 0, value: -1}}}]}}

"a container metric is validated":
  - {<<: *v2, set: {spec.metrics: [{type: ContainerResource, containerResource: {name: cpu, container: A, target: {type: Utilization, averageUtilization: 1}}}, {type: ContainerResource, containerResource: {name: gpu, container: c, target: {type: Utilization, averageUtilization: 1}}}, {type: ContainerResource, containerResource: {name: example.com/gpu, container: c, target: {type: Utilization, averageUtilization: 1}}}, {type: ContainerResource, containerResource: {name: 'a b', container: c, target: {type: Utilization, averageUtilization: 1}}}, {type: ContainerResource, containerResource: {name: hugepages-2Mi, container: c, target: {type: Utilization, averageUtilization: 1}}}, {type: ContainerResource, containerResource: {name: pods, container: c, target: {type: Utilization, averageUtilization: 1}}}]}}

"external and object targets are validated":
  - {<<: *v2, set: {spec.metrics: [{type: External, external: {metric: {name: a/b}, target: {type: Value, value: 1, averageValue: 1}}}, {type: Object, object: {describedObject: {kind: K, name: o}, metric: {name: m}, target: {type: Value, value: 1, averageValue: 1}}}, {type: Object, object: {describedObject: {apiVersion: a/b/c, kind: K, name: o}, metric: {name: m}, target: {type: Value, value: 0}}}, {type: Pods, pods: {metric: {name: m, selector: {matchLabels: {a: 'b c'}}}, target: {type: Value, value: 1}}}]}}

"scaling windows are bounded":
  - {<<: *v2, set: {spec.behavior: {scaleUp: {stabilizationWindowSeconds: -1}, scaleDown: {stabilizationWindowSeconds: 3601}}}}
  - {<<: *v2, set: {spec.behavior: {scaleDown: {stabilizationWindowSeconds: 3600, selectPolicy: Disabled}}}}

"scaling policies are validated":
  - {<<: *v2, set: {spec.behavior: {scaleUp: {selectPolicy: max, policies: [{}, {type: Pods, value: -1, periodSeconds: 1801}, {type: Percent, value: 900, periodSeconds: 1800}]}, scaleDown: {selectPolicy: ''}}}}

"an autoscaler update is validated":
  - {post: /apis/autoscaling/v2/namespaces/$ns/horizontalpodautoscalers, body: *v2Body, only: []}
  - {patch: /apis/autoscaling/v2/namespaces/$ns/horizontalpodautoscalers/x, body: {spec: {minReplicas: 6}}}
  - {patch: /apis/autoscaling/v2/namespaces/$ns/horizontalpodautoscalers/x, body: {spec: {scaleTargetRef: {apiVersion: v1}}}}
  - {patch: /apis/autoscaling/v2/namespaces/$ns/horizontalpodautoscalers/x, body: {spec: {scaleTargetRef: {name: e}}}}
  - {patch: /apis/autoscaling/v2/namespaces/$ns/horizontalpodautoscalers/x/status, body: {status: {currentReplicas: -1, desiredReplicas: -1}}}
  - {patch: /apis/autoscaling/v2/namespaces/$ns/horizontalpodautoscalers/x/status, body: {status: {desiredReplicas: 9, conditions: [{type: a}], currentMetrics: [{type: b}]}}}

"a v1 autoscaler is refused with the paths of v2":
  - {<<: *v1, set: {spec.targetCPUUtilizationPercentage: 0}}
  - {<<: *v1, set: {spec.minReplicas: 0}}
  - {<<: *v1, set: {spec: {}}}
  - {<<: *v1, set: {spec.targetCPUUtilizationPercentage: 50}}

"the annotations of a v1 autoscaler are validated":
  - {<<: *v1, set: {metadata.annotations: {autoscaling.alpha.kubernetes.io/metrics: '[{"type":"Pods","pods":{}},{}]'}}}
  - {<<: *v1, set: {metadata.annotations: {autoscaling.alpha.kubernetes.io/behavior: '{"ScaleUp":{"SelectPolicy":"x","Policies":[{}]}}'}}}

"a v1 autoscaler update is validated":
  - {post: /apis/autoscaling/v1/namespaces/$ns/horizontalpodautoscalers, body: *v1Body, only: []}
  - {patch: /apis/autoscaling/v1/namespaces/$ns/horizontalpodautoscalers/x, body: {spec: {maxReplicas: 0}}}
  - {patch: /apis/autoscaling/v1/namespaces/$ns/horizontalpodautoscalers/x, body: {spec: {targetCPUUtilizationPercentage: -1}}}
  - {patch: /apis/autoscaling/v1/namespaces/$ns/horizontalpodautoscalers/x/status, body: {status: {currentReplicas: -1}}}

"an ingress path needs a known pathType":
  - {post: '/apis/networking.k8s.io/v1/namespaces/$ns/ingresses?dryRun=All', body: {apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: x}, spec: {rules: [{host: a.example.com, http: {paths: [{path: /, backend: {service: {name: s, port: {number: 80}}}}]}}]}}}
  - {post: '/apis/networking.k8s.io/v1/namespaces/$ns/ingresses?dryRun=All', body: {apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: x}, spec: {rules: [{host: a.example.com, http: {paths: [{path: /, pathType: prefix, backend: {service: {name: s, port: {number: 80}}}}]}}]}}}

"an ingress backend needs one port, by name or number":
  - {post: '/apis/networking.k8s.io/v1/namespaces/$ns/ingresses?dryRun=All', body: {apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: x}, spec: {rules: [{host: a.example.com, http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: s, port: {name: http, number: 80}}}}]}}]}}}
  - {post: '/apis/networking.k8s.io/v1/namespaces/$ns/ingresses?dryRun=All', body: {apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: x}, spec: {rules: [{host: a.example.com, http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: s}}}]}}]}}}
  - {post: '/apis/networking.k8s.io/v1/namespaces/$ns/ingresses?dryRun=All', body: {apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: x}, spec: {rules: [{host: a.example.com, http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: s, port: {name: '8080'}}}}]}}]}}}

"an ingress backend in the old serviceName form is refused":
  - {post: '/apis/networking.k8s.io/v1/namespaces/$ns/ingresses?dryRun=All', body: {apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: x}, spec: {rules: [{host: a.example.com, http: {paths: [{path: /, pathType: Prefix, backend: {serviceName: s, servicePort: 80}}]}}]}}}

"an ingress host must be a DNS name":
  - {post: '/apis/networking.k8s.io/v1/namespaces/$ns/ingresses?dryRun=All', body: {apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: x}, spec: {rules: [{host: 192.0.2.1, http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: s, port: {number: 80}}}}]}}]}}}
  - {post: '/apis/networking.k8s.io/v1/namespaces/$ns/ingresses?dryRun=All', body: {apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: x}, spec: {rules: [{host: 'https://a.example.com', http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: s, port: {number: 80}}}}]}}]}}}
  - {post: '/apis/networking.k8s.io/v1/namespaces/$ns/ingresses?dryRun=All', body: {apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: x}, spec: {rules: [{host: 'a.example.com:443', http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: s, port: {number: 80}}}}]}}]}}}
  - {post: '/apis/networking.k8s.io/v1/namespaces/$ns/ingresses?dryRun=All', body: {apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: x}, spec: {rules: [{host: '*', http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: s, port: {number: 80}}}}]}}]}}}
  - {post: '/apis/networking.k8s.io/v1/namespaces/$ns/ingresses?dryRun=All', body: {apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: x}, spec: {rules: [{host: a.example.com, http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: s, port: {number: 80}}}}]}}], tls: [{hosts: [''], secretName: A_b}]}}}

"an ingress class annotation may not contradict the field":
  - {post: '/apis/networking.k8s.io/v1/namespaces/$ns/ingresses?dryRun=All', body: {apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: x, annotations: {kubernetes.io/ingress.class: a}}, spec: {rules: [{host: a.example.com, http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: s, port: {number: 80}}}}]}}], ingressClassName: b}}}
  - {post: '/apis/networking.k8s.io/v1/namespaces/$ns/ingresses?dryRun=All', body: {apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: x}, spec: {rules: [{host: a.example.com, http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: s, port: {number: 80}}}}]}}], ingressClassName: ''}}}

"the ingress class annotation alone draws a warning":
  - {post: '/apis/networking.k8s.io/v1/namespaces/$ns/ingresses?dryRun=All', body: {apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: x, annotations: {kubernetes.io/ingress.class: a}}, spec: {rules: [{host: a.example.com, http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: s, port: {number: 80}}}}]}}]}}}

"an ingress class keeps its controller":
  - {post: /apis/networking.k8s.io/v1/ingressclasses, body: {apiVersion: networking.k8s.io/v1, kind: IngressClass, metadata: {name: $ns}, spec: {controller: example.com/c}}, only: []}
  - {patch: /apis/networking.k8s.io/v1/ingressclasses/$ns, body: {spec: {controller: example.com/d}}}
  - {post: '/apis/networking.k8s.io/v1/ingressclasses?dryRun=All', body: {apiVersion: networking.k8s.io/v1, kind: IngressClass, metadata: {name: b$ns}, spec: {controller: plain}}}

"a network policy exception must lie inside its block":
  - {post: '/apis/networking.k8s.io/v1/namespaces/$ns/networkpolicies?dryRun=All', body: {apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: x}, spec: {podSelector: {}, ingress: [{from: [{ipBlock: {cidr: 10.1.0.0/24, except: [10.1.0.0/16]}}]}]}}}
  - {post: '/apis/networking.k8s.io/v1/namespaces/$ns/networkpolicies?dryRun=All', body: {apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: x}, spec: {podSelector: {}, ingress: [{from: [{ipBlock: {cidr: 10.1.0.1}}]}]}}}

"network policy ports are validated":
  - {post: '/apis/networking.k8s.io/v1/namespaces/$ns/networkpolicies?dryRun=All', body: {apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: x}, spec: {podSelector: {}, ingress: [{ports: [{port: '80'}]}]}}}
  - {post: '/apis/networking.k8s.io/v1/namespaces/$ns/networkpolicies?dryRun=All', body: {apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: x}, spec: {podSelector: {}, ingress: [{ports: [{port: 80, protocol: tcp}]}]}}}
  - {post: '/apis/networking.k8s.io/v1/namespaces/$ns/networkpolicies?dryRun=All', body: {apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: x}, spec: {podSelector: {}, ingress: [{ports: [{port: 90, endPort: 80}]}]}}}
  - {post: '/apis/networking.k8s.io/v1/namespaces/$ns/networkpolicies?dryRun=All', body: {apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: x}, spec: {podSelector: {}, ingress: [{ports: [{port: http, endPort: 80}]}]}}}
  - {post: '/apis/networking.k8s.io/v1/namespaces/$ns/networkpolicies?dryRun=All', body: {apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: x}, spec: {podSelector: {}, ingress: [{ports: [{port: 70000}]}]}}}

"a network policy block with host bits draws a warning":
  - {post: '/apis/networking.k8s.io/v1/namespaces/$ns/networkpolicies?dryRun=All', body: {apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: x}, spec: {podSelector: {}, ingress: [{from: [{ipBlock: {cidr: 10.1.0.5/24}}]}]}}}

"an autoscaler needs maxReplicas at or above minReplicas":
  - {post: '/apis/autoscaling/v2/namespaces/$ns/horizontalpodautoscalers?dryRun=All', body: {apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: x}, spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: d}, minReplicas: 3}}}
  - {post: '/apis/autoscaling/v2/namespaces/$ns/horizontalpodautoscalers?dryRun=All', body: {apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: x}, spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: d}, maxReplicas: 5, minReplicas: 6}}}
  - {post: '/apis/autoscaling/v2/namespaces/$ns/horizontalpodautoscalers?dryRun=All', body: {apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: x}, spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: d}, maxReplicas: 5, minReplicas: 0}}}

"an autoscaler needs a target and well-formed metrics":
  - {post: '/apis/autoscaling/v2/namespaces/$ns/horizontalpodautoscalers?dryRun=All', body: {apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: x}, spec: {maxReplicas: 2}}}
  - {post: '/apis/autoscaling/v2/namespaces/$ns/horizontalpodautoscalers?dryRun=All', body: {apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: x}, spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: d}, maxReplicas: 5, metrics: [{type: Resource, resource: {name: cpu, targetAverageUtilization: 50}}]}}}
  - {post: '/apis/autoscaling/v2/namespaces/$ns/horizontalpodautoscalers?dryRun=All', body: {apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: x}, spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: d}, maxReplicas: 5, metrics: [{type: Pods}]}}}
  - {post: '/apis/autoscaling/v2/namespaces/$ns/horizontalpodautoscalers?dryRun=All', body: {apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: x}, spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: d}, maxReplicas: 5, metrics: [{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 0}}}]}}}

"an endpoint slice keeps its address type":
  - {post: /apis/discovery.k8s.io/v1/namespaces/$ns/endpointslices, body: {apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: x}, addressType: IPv4, endpoints: []}, only: []}
  - {patch: /apis/discovery.k8s.io/v1/namespaces/$ns/endpointslices/x, body: {addressType: IPv6}}
  - {post: '/apis/discovery.k8s.io/v1/namespaces/$ns/endpointslices?dryRun=All', body: {apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: y}, endpoints: []}}

"an FQDN endpoint slice draws a warning":
  - {post: '/apis/discovery.k8s.io/v1/namespaces/$ns/endpointslices?dryRun=All', body: {apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: x}, addressType: FQDN, endpoints: [{addresses: [db.example.com]}]}}

"an endpoint slice drops its deprecated topology":
  - {post: '/apis/discovery.k8s.io/v1/namespaces/$ns/endpointslices?dryRun=All', body: {apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: x}, addressType: IPv4, endpoints: [{addresses: [10.0.0.1], deprecatedTopology: {a: b}}]}}

"a service CIDR is validated":
  - {post: '/apis/networking.k8s.io/v1/servicecidrs?dryRun=All', body: {apiVersion: networking.k8s.io/v1, kind: ServiceCIDR, metadata: {name: $ns}, spec: {cidrs: [nonsense]}}}
