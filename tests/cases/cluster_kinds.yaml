# Defaults, validation and immutability of API services, flow control, classes, signing requests, storage and devices.
.request: &request LS0tLS1CRUdJTiBDRVJUSUZJQ0FURSBSRVFVRVNULS0tLS0KTUlITU1ITUNBUUF3RVRFUE1BMEdBMVVFQXd3R2MyRnRjR3hsTUZrd0V3WUhLb1pJemowQ0FRWUlLb1pJemowRApBUWNEUWdBRVFETnp6THlQaE1OUUNmbU5zSlBscXcwWmNTQTdtZEF4dnl6Q215QzlJZ3hRYzI0RC9NV2J0dlE2CkFtZy9hT3R6eEl6dEtPSkU3eTBwVGo0TU83L2VUS0FBTUFvR0NDcUdTTTQ5QkFNQ0Ewa0FNRVlDSVFEU3lHVGEKMVpRY0lheTBDRjdrTVhtb0lEWExSbGI1eXNHSFdHUUVwWXZ1YVFJaEFMU29SZjJkKzBwSFExQUc1NXZUUnBiZApLR0VjaEQrc1lrUTlkNzh1Z0lTNwotLS0tLUVORCBDRVJUSUZJQ0FURSBSRVFVRVNULS0tLS0K

API services are validated:
  - &API-services {post: "/apis/apiregistration.k8s.io/v1/apiservices?dryRun=All", body: &API-services-body {metadata: {name: v1.$ns.example.com}, spec: {group: $ns.example.com, version: v1, groupPriorityMinimum: 100, versionPriority: 100, service: {namespace: $ns, name: none}}}}
  - {<<: *API-services, set: {metadata.name: other}}
  - {<<: *API-services, set: {spec: {}}}
  - {<<: *API-services, set: {spec.versionPriority: 1001, spec.groupPriorityMinimum: 20001}}
  - {<<: *API-services, set: {spec.service: {port: 0}}}
  - {<<: *API-services, set: {spec.caBundle: YWJj, spec.insecureSkipTLSVerify: true}}
  - {<<: *API-services, set: {spec.service: null, spec.caBundle: YWJj, spec.insecureSkipTLSVerify: true}}
  - {<<: *API-services, set: {spec.service: null}}
  - {<<: *API-services, set: {spec.group: A_b, spec.version: "1"}}

API services are checked on update:
  - {post: /apis/apiregistration.k8s.io/v1/apiservices, body: *API-services-body, only: []}
  - {get: /apis/apiregistration.k8s.io/v1/apiservices/v1.$ns.example.com, until: {status.conditions.0.status: "False"}, only: [status.conditions.0.type]}
  - {get: /apis, only: [kind]}
  - {patch: /apis/apiregistration.k8s.io/v1/apiservices/v1.$ns.example.com, body: {spec: {version: v2}}}
  - {patch: /apis/apiregistration.k8s.io/v1/apiservices/v1.$ns.example.com/status, body: {status: {conditions: [{type: A, status: x}]}}, only: [details]}
  - {get: /apis/apiregistration.k8s.io/v1/apiservices/v1.$ns.example.com, headers: {Accept: "application/json;as=Table;v=v1;g=meta.k8s.io"}, only: [columnDefinitions.*.name, columnDefinitions.*.type]}
  - {delete: /apis/apiregistration.k8s.io/v1/apiservices/v1.$ns.example.com, only: [kind]}

flow schemas are validated:
  - &flow-schemas {post: "/apis/flowcontrol.apiserver.k8s.io/v1/flowschemas?dryRun=All", body: &flow-schemas-body {metadata: {name: $ns}, spec: {priorityLevelConfiguration: {name: none}}}}
  - {<<: *flow-schemas, set: {spec: {}}}
  - {<<: *flow-schemas, set: {spec.matchingPrecedence: 1}}
  - {<<: *flow-schemas, set: {spec.matchingPrecedence: 10001, spec.distinguisherMethod: {type: x}}}
  - {<<: *flow-schemas, set: {spec.rules: [{}]}}
  - {<<: *flow-schemas, set: {spec.rules: [{subjects: [{kind: x}, {kind: User}, {kind: Group, group: {}, user: {}}, {kind: ServiceAccount, serviceAccount: {name: "*", namespace: "*"}}], resourceRules: [{}]}]}}
  - {<<: *flow-schemas, set: {spec.rules: [{subjects: [{kind: User, user: {name: a}}], resourceRules: [{verbs: [eat], apiGroups: ["*", a], resources: ["*"], namespaces: [A]}], nonResourceRules: [{verbs: ["*", get], nonResourceURLs: [a, /a/*, /a*, /, //, /*, /a//*]}, {}]}]}}

flow schemas are checked on update:
  - {post: /apis/flowcontrol.apiserver.k8s.io/v1/flowschemas, body: *flow-schemas-body, only: []}
  - {patch: /apis/flowcontrol.apiserver.k8s.io/v1/flowschemas/$ns, body: {spec: {matchingPrecedence: 5}}, only: [spec, details]}
  - {patch: /apis/flowcontrol.apiserver.k8s.io/v1/flowschemas/$ns/status, body: {status: {conditions: [{type: a}, {type: a}, {}]}}, only: [details]}
  - {get: /apis/flowcontrol.apiserver.k8s.io/v1/flowschemas/$ns, headers: {Accept: "application/json;as=Table;v=v1;g=meta.k8s.io"}, only: [columnDefinitions.*.name, columnDefinitions.*.type]}
  - {delete: /apis/flowcontrol.apiserver.k8s.io/v1/flowschemas/$ns, only: [kind]}

priority levels are validated:
  - &priority-levels {post: "/apis/flowcontrol.apiserver.k8s.io/v1/prioritylevelconfigurations?dryRun=All", body: &priority-levels-body {metadata: {name: $ns}, spec: {type: Limited, limited: {limitResponse: {type: Queue, queuing: {}}}}}}
  - {<<: *priority-levels, set: {spec: {}}}
  - {<<: *priority-levels, set: {spec: {type: Limited, exempt: {}}}}
  - {<<: *priority-levels, set: {spec.type: Exempt}}
  - {<<: *priority-levels, set: {spec.limited: {}}}
  - {<<: *priority-levels, set: {spec.limited: {lendablePercent: 101, borrowingLimitPercent: -1, nominalConcurrencyShares: -1, limitResponse: {type: Queue}}}}
  - {<<: *priority-levels, set: {spec.limited.limitResponse.type: Reject}}
  - {<<: *priority-levels, set: {spec.limited.limitResponse.queuing: {queues: 4}}}
  - {<<: *priority-levels, set: {spec.limited.limitResponse.queuing: {queues: 1024, handSize: 7, queueLengthLimit: -1}}}
  - {<<: *priority-levels, set: {spec.limited: {nominalConcurrencyShares: 0, limitResponse: {type: Reject}}}}

priority levels are checked on update:
  - {post: /apis/flowcontrol.apiserver.k8s.io/v1/prioritylevelconfigurations, body: *priority-levels-body, only: []}
  - {patch: /apis/flowcontrol.apiserver.k8s.io/v1/prioritylevelconfigurations/$ns, body: {spec: {limited: {nominalConcurrencyShares: 1}}}}
  - {get: /apis/flowcontrol.apiserver.k8s.io/v1/prioritylevelconfigurations/$ns, headers: {Accept: "application/json;as=Table;v=v1;g=meta.k8s.io"}, only: [columnDefinitions.*.name, columnDefinitions.*.type]}
  - {delete: /apis/flowcontrol.apiserver.k8s.io/v1/prioritylevelconfigurations/$ns, only: [kind]}

priority classes are validated:
  - &priority-classes {post: "/apis/scheduling.k8s.io/v1/priorityclasses?dryRun=All", body: &priority-classes-body {metadata: {name: $ns}, value: 10}}
  - {<<: *priority-classes, set: {value: 1000000001}}
  - {<<: *priority-classes, set: {value: -5}}
  - {<<: *priority-classes, set: {metadata.name: system-x}}
  - {<<: *priority-classes, set: {preemptionPolicy: x}}
  - {<<: *priority-classes, set: {preemptionPolicy: ""}}

priority classes are checked on update:
  - {post: /apis/scheduling.k8s.io/v1/priorityclasses, body: *priority-classes-body, only: []}
  - {patch: /apis/scheduling.k8s.io/v1/priorityclasses/$ns, body: {value: 11}}
  - {patch: /apis/scheduling.k8s.io/v1/priorityclasses/$ns, body: {preemptionPolicy: Never}}
  - {patch: /apis/scheduling.k8s.io/v1/priorityclasses/$ns, body: {description: a}}
  - {get: /apis/scheduling.k8s.io/v1/priorityclasses/$ns, headers: {Accept: "application/json;as=Table;v=v1;g=meta.k8s.io"}, only: [columnDefinitions.*.name, columnDefinitions.*.type]}
  - {delete: /apis/scheduling.k8s.io/v1/priorityclasses/$ns, only: [kind]}

runtime classes are validated:
  - &runtime-classes {post: "/apis/node.k8s.io/v1/runtimeclasses?dryRun=All", body: &runtime-classes-body {metadata: {name: $ns}, handler: a}}
  - {<<: *runtime-classes, set: {handler: ""}}
  - {<<: *runtime-classes, set: {handler: a.b}}
  - {<<: *runtime-classes, set: {overhead: {podFixed: {cpu: "-1", x: "1"}}}}
  - {<<: *runtime-classes, set: {scheduling: {nodeSelector: {"a b": c}, tolerations: [{operator: Exists}, {operator: Exists}, {key: a, operator: x}]}}}
  - {<<: *runtime-classes, set: {scheduling: {nodeSelector: {beta.kubernetes.io/os: linux}}}}

runtime classes are checked on update:
  - {post: /apis/node.k8s.io/v1/runtimeclasses, body: *runtime-classes-body, only: []}
  - {patch: /apis/node.k8s.io/v1/runtimeclasses/$ns, body: {handler: b}}
  - {get: /apis/node.k8s.io/v1/runtimeclasses/$ns, headers: {Accept: "application/json;as=Table;v=v1;g=meta.k8s.io"}, only: [columnDefinitions.*.name, columnDefinitions.*.type]}
  - {delete: /apis/node.k8s.io/v1/runtimeclasses/$ns, only: [kind]}

signing requests are validated:
  - &signing-requests {post: "/apis/certificates.k8s.io/v1/certificatesigningrequests?dryRun=All", body: &signing-requests-body {metadata: {name: $ns}, spec: {request: *request, signerName: example.com/s, usages: [client auth]}}, only: [status, details]}
  - {<<: *signing-requests, set: {spec.request: YWJj}}
  - {<<: *signing-requests, set: {spec: {}}}
  - {<<: *signing-requests, set: {spec.usages: [any, any, client-auth]}}
  - {<<: *signing-requests, set: {spec.expirationSeconds: 599}}
  - {<<: *signing-requests, set: {spec.signerName: kubernetes.io/legacy-unknown}}
  - {<<: *signing-requests, set: {spec.signerName: a}}
  - {<<: *signing-requests, set: {spec.signerName: a/b}}
  - {<<: *signing-requests, set: {spec.signerName: a.b/C}}
  - {<<: *signing-requests, set: {spec.signerName: A.b/c/d}}

signing requests are checked on update:
  - {post: /apis/certificates.k8s.io/v1/certificatesigningrequests, body: *signing-requests-body, only: []}
  - {patch: /apis/certificates.k8s.io/v1/certificatesigningrequests/$ns/status, body: {status: {certificate: YWJj}}, only: [details]}
  - {patch: /apis/certificates.k8s.io/v1/certificatesigningrequests/$ns/status, body: {status: {conditions: [{type: Failed, status: "False"}, {type: a}, {type: a, status: x}, {status: "True"}]}}, only: [details]}
  - {get: /apis/certificates.k8s.io/v1/certificatesigningrequests/$ns, headers: {Accept: "application/json;as=Table;v=v1;g=meta.k8s.io"}, only: [columnDefinitions.*.name, columnDefinitions.*.type]}
  - {delete: /apis/certificates.k8s.io/v1/certificatesigningrequests/$ns, only: [kind]}

CSI drivers are validated:
  - &CSI-drivers {post: "/apis/storage.k8s.io/v1/csidrivers?dryRun=All", body: &CSI-drivers-body {metadata: {name: $ns}, spec: {}}}
  - {<<: *CSI-drivers, set: {metadata.name: Upper.example.com}}
  - {<<: *CSI-drivers, set: {metadata.name: aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa}}
  - {<<: *CSI-drivers, set: {spec.fsGroupPolicy: file}}
  - {<<: *CSI-drivers, set: {spec.volumeLifecycleModes: [x]}}
  - {<<: *CSI-drivers, set: {spec.tokenRequests: [{audience: a, expirationSeconds: 1}, {audience: a}]}}
  - {<<: *CSI-drivers, set: {spec.nodeAllocatableUpdatePeriodSeconds: 1}}

CSI drivers are checked on update:
  - {post: /apis/storage.k8s.io/v1/csidrivers, body: *CSI-drivers-body, only: []}
  - {patch: /apis/storage.k8s.io/v1/csidrivers/$ns, body: {spec: {attachRequired: false}}}
  - {patch: /apis/storage.k8s.io/v1/csidrivers/$ns, body: {spec: {volumeLifecycleModes: [Ephemeral]}}}
  - {patch: /apis/storage.k8s.io/v1/csidrivers/$ns, body: {spec: {podInfoOnMount: true, fsGroupPolicy: File}}}
  - {get: /apis/storage.k8s.io/v1/csidrivers/$ns, headers: {Accept: "application/json;as=Table;v=v1;g=meta.k8s.io"}, only: [columnDefinitions.*.name, columnDefinitions.*.type]}
  - {delete: /apis/storage.k8s.io/v1/csidrivers/$ns, only: [kind]}

CSI nodes are validated:
  - &CSI-nodes {post: "/apis/storage.k8s.io/v1/csinodes?dryRun=All", body: &CSI-nodes-body {metadata: {name: $ns}, spec: {drivers: [{name: a, nodeID: b}]}}}
  - {<<: *CSI-nodes, set: {spec.drivers: [{}]}}
  - {<<: *CSI-nodes, set: {spec.drivers: [{name: a_, nodeID: b, allocatable: {count: -1}}, {name: a_, nodeID: b, topologyKeys: [a, a, "b c"]}]}}

CSI nodes are checked on update:
  - {post: /apis/storage.k8s.io/v1/csinodes, body: *CSI-nodes-body, only: []}
  - {patch: /apis/storage.k8s.io/v1/csinodes/$ns, body: {spec: {drivers: [{name: a, nodeID: c}]}}}
  - {patch: /apis/storage.k8s.io/v1/csinodes/$ns, body: {spec: {drivers: [{name: b, nodeID: c}]}}}
  - {get: /apis/storage.k8s.io/v1/csinodes/$ns, headers: {Accept: "application/json;as=Table;v=v1;g=meta.k8s.io"}, only: [columnDefinitions.*.name, columnDefinitions.*.type]}
  - {delete: /apis/storage.k8s.io/v1/csinodes/$ns, only: [kind]}

storage capacities are validated:
  - &storage-capacities {post: "/apis/storage.k8s.io/v1/namespaces/$ns/csistoragecapacities?dryRun=All", body: &storage-capacities-body {metadata: {name: $ns}, storageClassName: a}}
  - {<<: *storage-capacities, set: {storageClassName: ""}}
  - {<<: *storage-capacities, set: {capacity: "-1", nodeTopology: {matchExpressions: [{key: a, operator: In}]}}}

storage capacities are checked on update:
  - {post: /apis/storage.k8s.io/v1/namespaces/$ns/csistoragecapacities, body: *storage-capacities-body, only: []}
  - {patch: /apis/storage.k8s.io/v1/namespaces/$ns/csistoragecapacities/$ns, body: {storageClassName: b, nodeTopology: {}}}
  - {patch: /apis/storage.k8s.io/v1/namespaces/$ns/csistoragecapacities/$ns, body: {capacity: 1Gi}}
  - {get: /apis/storage.k8s.io/v1/namespaces/$ns/csistoragecapacities/$ns, headers: {Accept: "application/json;as=Table;v=v1;g=meta.k8s.io"}, only: [columnDefinitions.*.name, columnDefinitions.*.type]}
  - {delete: /apis/storage.k8s.io/v1/namespaces/$ns/csistoragecapacities/$ns, only: [kind]}

volume attachments are validated:
  - &volume-attachments {post: "/apis/storage.k8s.io/v1/volumeattachments?dryRun=All", body: &volume-attachments-body {metadata: {name: $ns}, spec: {attacher: a, nodeName: b, source: {persistentVolumeName: c}}}}
  - {<<: *volume-attachments, set: {spec: {}}}
  - {<<: *volume-attachments, set: {spec.attacher: a_, spec.source.persistentVolumeName: C}}
  - {<<: *volume-attachments, set: {spec.source.inlineVolumeSpec: {}}}
  - {<<: *volume-attachments, set: {spec.source: {inlineVolumeSpec: {}}}}
  - {<<: *volume-attachments, set: {spec.source: {inlineVolumeSpec: {accessModes: [ReadWriteOnce], csi: {driver: a, volumeHandle: b}}}}}

volume attachments are checked on update:
  - {post: /apis/storage.k8s.io/v1/volumeattachments, body: *volume-attachments-body, only: []}
  - {patch: /apis/storage.k8s.io/v1/volumeattachments/$ns, body: {spec: {nodeName: c}}}
  - {get: /apis/storage.k8s.io/v1/volumeattachments/$ns, headers: {Accept: "application/json;as=Table;v=v1;g=meta.k8s.io"}, only: [columnDefinitions.*.name, columnDefinitions.*.type]}
  - {delete: /apis/storage.k8s.io/v1/volumeattachments/$ns, only: [kind]}

attributes classes are validated:
  - &attributes-classes {post: "/apis/storage.k8s.io/v1/volumeattributesclasses?dryRun=All", body: &attributes-classes-body {metadata: {name: $ns}, driverName: d, parameters: {a: b}}}
  - {<<: *attributes-classes, set: {driverName: "", parameters: {}}}
  - {<<: *attributes-classes, set: {driverName: "a b", parameters: {a: ""}}}

attributes classes are checked on update:
  - {post: /apis/storage.k8s.io/v1/volumeattributesclasses, body: *attributes-classes-body, only: []}
  - {patch: /apis/storage.k8s.io/v1/volumeattributesclasses/$ns, body: {driverName: e, parameters: {a: c}}}
  - {get: /apis/storage.k8s.io/v1/volumeattributesclasses/$ns, headers: {Accept: "application/json;as=Table;v=v1;g=meta.k8s.io"}, only: [columnDefinitions.*.name, columnDefinitions.*.type]}
  - {delete: /apis/storage.k8s.io/v1/volumeattributesclasses/$ns, only: [kind]}

device classes are validated:
  - &device-classes {post: "/apis/resource.k8s.io/v1/deviceclasses?dryRun=All", body: &device-classes-body {metadata: {name: $ns}, spec: {}}}
  - {<<: *device-classes, set: {spec.selectors: [{}, {cel: {}}, {cel: {expression: device.driver ==}}, {cel: {expression: "1"}}]}}
  - {<<: *device-classes, set: {spec.selectors: [{cel: {expression: "device.attributes['a.b'].c"}}, {cel: {expression: "device.capacity['a.b'].m.compareTo(quantity('1Gi')) >= 0 && device.attributes['a.b'].v.isGreaterThan(semver('1.0.0'))"}}, {cel: {expression: "cel.bind(a, device.attributes['a.b'], a.x == 1)"}}]}}
  - {<<: *device-classes, set: {spec.config: [{}, {opaque: {}}, {opaque: {driver: a, parameters: [1]}}, {opaque: {driver: a, parameters: {}}}]}}
  - {<<: *device-classes, set: {spec.extendedResourceName: a.b/c}}

device classes are checked on update:
  - {post: /apis/resource.k8s.io/v1/deviceclasses, body: *device-classes-body, only: []}
  - {patch: /apis/resource.k8s.io/v1/deviceclasses/$ns, body: {spec: {selectors: [{cel: {expression: "true"}}]}}}
  - {get: /apis/resource.k8s.io/v1/deviceclasses/$ns, headers: {Accept: "application/json;as=Table;v=v1;g=meta.k8s.io"}, only: [columnDefinitions.*.name, columnDefinitions.*.type]}
  - {delete: /apis/resource.k8s.io/v1/deviceclasses/$ns, only: [kind]}

resource claims are validated:
  - &resource-claims {post: "/apis/resource.k8s.io/v1/namespaces/$ns/resourceclaims?dryRun=All", body: &resource-claims-body {metadata: {name: $ns}, spec: {devices: {requests: [{name: r, exactly: {deviceClassName: g}}]}}}}
  - {<<: *resource-claims, set: {spec.devices.requests: [{name: a}, {name: a, exactly: {}}, {name: B, exactly: {deviceClassName: g}, firstAvailable: [{name: a, deviceClassName: g}]}]}}
  - {<<: *resource-claims, set: {spec.devices.requests: [{name: a, firstAvailable: [{name: a, deviceClassName: g, count: -1}, {name: a, deviceClassName: G, allocationMode: All, count: 1}, {name: c, deviceClassName: g, allocationMode: x}]}]}}
  - {<<: *resource-claims, set: {spec.devices.requests: [{name: a, firstAvailable: [{name: a, deviceClassName: g}, {name: b, deviceClassName: g}, {name: c, deviceClassName: g}, {name: d, deviceClassName: g}, {name: e, deviceClassName: g}, {name: f, deviceClassName: g}, {name: g, deviceClassName: g}, {name: h, deviceClassName: g}, {name: i, deviceClassName: g}]}]}}
  - {<<: *resource-claims, set: {spec.devices.constraints: [{}, {requests: [r, r, x, r/x], matchAttribute: a}, {matchAttribute: a.b/c-d}]}}
  - {<<: *resource-claims, set: {spec.devices.config: [{requests: [x]}]}}
  - {<<: *resource-claims, set: {spec.devices.requests: [{name: a, exactly: {deviceClassName: g, tolerations: [{key: a}]}}]}}

resource claims are checked on update:
  - {post: /apis/resource.k8s.io/v1/namespaces/$ns/resourceclaims, body: *resource-claims-body, only: []}
  - {patch: /apis/resource.k8s.io/v1/namespaces/$ns/resourceclaims/$ns, body: {spec: {devices: {requests: []}}}}
  - {patch: /apis/resource.k8s.io/v1/namespaces/$ns/resourceclaims/$ns/status, body: {status: {reservedFor: [{resource: pods, name: a, uid: b}, {uid: b}]}}, only: [details]}
  - {patch: /apis/resource.k8s.io/v1/namespaces/$ns/resourceclaims/$ns/status, body: {status: {allocation: {devices: {results: [{request: x}]}}}}, only: [details]}
  - {patch: /apis/resource.k8s.io/v1/namespaces/$ns/resourceclaims/$ns/status, body: {status: {allocation: {devices: {results: [{request: r, driver: a, pool: b, device: c}]}}}}, only: [details]}
  - {patch: /apis/resource.k8s.io/v1/namespaces/$ns/resourceclaims/$ns/status, body: {status: {devices: [{driver: a, pool: b, device: d}]}}, only: [details]}
  - {patch: /apis/resource.k8s.io/v1/namespaces/$ns/resourceclaims/$ns/status, body: {status: {allocation: {devices: {results: []}}}}, only: [details]}
  - {patch: /apis/resource.k8s.io/v1/namespaces/$ns/resourceclaims/$ns/status, body: {status: {allocation: null}}, only: [details]}
  - {get: /apis/resource.k8s.io/v1/namespaces/$ns/resourceclaims/$ns, headers: {Accept: "application/json;as=Table;v=v1;g=meta.k8s.io"}, only: [columnDefinitions.*.name, columnDefinitions.*.type]}
  - {delete: /apis/resource.k8s.io/v1/namespaces/$ns/resourceclaims/$ns, only: [kind]}

claim templates are validated:
  - &claim-templates {post: "/apis/resource.k8s.io/v1/namespaces/$ns/resourceclaimtemplates?dryRun=All", body: &claim-templates-body {metadata: {name: $ns}, spec: {spec: {}}}}
  - {<<: *claim-templates, set: {spec.metadata: {name: a, labels: {"a b": c}}}}
  - {<<: *claim-templates, set: {spec.spec: {devices: {requests: [{name: a}]}}}}

claim templates are checked on update:
  - {post: /apis/resource.k8s.io/v1/namespaces/$ns/resourceclaimtemplates, body: *claim-templates-body, only: []}
  - {patch: /apis/resource.k8s.io/v1/namespaces/$ns/resourceclaimtemplates/$ns, body: {spec: {metadata: {labels: {a: b}}}}}
  - {get: /apis/resource.k8s.io/v1/namespaces/$ns/resourceclaimtemplates/$ns, headers: {Accept: "application/json;as=Table;v=v1;g=meta.k8s.io"}, only: [columnDefinitions.*.name, columnDefinitions.*.type]}
  - {delete: /apis/resource.k8s.io/v1/namespaces/$ns/resourceclaimtemplates/$ns, only: [kind]}

resource slices are validated:
  - &resource-slices {post: "/apis/resource.k8s.io/v1/resourceslices?dryRun=All", body: &resource-slices-body {metadata: {name: $ns}, spec: {driver: a.b, nodeName: n1, pool: {name: p, resourceSliceCount: 1}}}}
  - {<<: *resource-slices, set: {spec: {}}}
  - {<<: *resource-slices, set: {spec.allNodes: true}}
  - {<<: *resource-slices, set: {spec.allNodes: false}}
  - {<<: *resource-slices, set: {spec.nodeName: null, spec.nodeSelector: {nodeSelectorTerms: [{}, {}]}}}
  - {<<: *resource-slices, set: {spec.pool: {name: a/B, generation: -1}}}
  - {<<: *resource-slices, set: {spec.devices: [{name: a, attributes: {a: {}, b-c: {int: 1, bool: true}, v: {version: "1.0"}}}, {name: a, capacity: {"1": {value: "1"}}}]}}
  - {<<: *resource-slices, set: {spec.devices: [{name: a, attributes: {a.b/v: {version: 1.0.0-rc.1}}, taints: [{key: a, effect: NoSchedule}]}]}}

resource slices are checked on update:
  - {post: /apis/resource.k8s.io/v1/resourceslices, body: *resource-slices-body, only: []}
  - {patch: /apis/resource.k8s.io/v1/resourceslices/$ns, body: {spec: {driver: c, nodeName: n2, pool: {name: q}}}}
  - {get: /apis/resource.k8s.io/v1/resourceslices/$ns, headers: {Accept: "application/json;as=Table;v=v1;g=meta.k8s.io"}, only: [columnDefinitions.*.name, columnDefinitions.*.type]}
  - {delete: /apis/resource.k8s.io/v1/resourceslices/$ns, only: [kind]}

the classes and roles that charts name exist:
  - {get: /apis/scheduling.k8s.io/v1/priorityclasses/system-cluster-critical, only: [value]}
  - {get: /apis/scheduling.k8s.io/v1/priorityclasses/system-node-critical, only: [value]}
  - {delete: "/apis/scheduling.k8s.io/v1/priorityclasses/system-node-critical", body: {dryRun: [All]}}
  - {get: /apis/rbac.authorization.k8s.io/v1/namespaces/kube-system/roles/extension-apiserver-authentication-reader, only: [rules]}
  - {get: "/apis/rbac.authorization.k8s.io/v1/clusterroles/system:heapster", only: [rules]}
  - {get: "/apis/rbac.authorization.k8s.io/v1/clusterroles/system:kube-aggregator", only: [rules]}
  - {get: "/apis/rbac.authorization.k8s.io/v1/clusterroles/system:kube-dns", only: [rules]}
  - {get: "/apis/rbac.authorization.k8s.io/v1/clusterroles/system:kubelet-api-admin", only: [rules]}
  - {get: "/apis/rbac.authorization.k8s.io/v1/clusterroles/system:monitoring", only: [rules]}
  - {get: "/apis/rbac.authorization.k8s.io/v1/clusterroles/system:node-bootstrapper", only: [rules]}
  - {get: "/apis/rbac.authorization.k8s.io/v1/clusterroles/system:node-problem-detector", only: [rules]}
  - {get: "/apis/rbac.authorization.k8s.io/v1/clusterroles/system:node-proxier", only: [rules]}
  - {get: "/apis/rbac.authorization.k8s.io/v1/clusterroles/system:persistent-volume-provisioner", only: [rules]}
  - {get: "/apis/rbac.authorization.k8s.io/v1/clusterroles/system:volume-scheduler", only: [rules]}

the storage and informer health checks can be asked by name:
  - {get: /readyz/etcd, only: []}
  - {get: /healthz/etcd, only: []}
  - {get: /readyz/informer-sync, only: []}
