# Pods, their subresources, PodTemplates and Bindings.
.pods: &pods /api/v1/namespaces/$ns/pods
.p: &p /api/v1/namespaces/$ns/pods/p
.pod: &pod {apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {containers: [{name: c, image: "app:1"}]}}
.create: &create {post: *pods, body: *pod, only: []}
.try: &try {post: "/api/v1/namespaces/$ns/pods?dryRun=All", body: *pod}
.try-template: &try-template
  post: /api/v1/namespaces/$ns/podtemplates?dryRun=All
  body: &template {metadata: {name: t}, template: {spec: {containers: [{name: c, image: "app:1"}]}}}
.strategic: &strategic application/strategic-merge-patch+json
.change: &change {patch: *p, type: *strategic, only: [metadata.generation, details]}
.report: &report {patch: /api/v1/namespaces/$ns/pods/p/status}
.debug: &debug {patch: /api/v1/namespaces/$ns/pods/p/ephemeralcontainers, type: *strategic}
.resize: &resize {patch: /api/v1/namespaces/$ns/pods/p/resize, type: *strategic}
.bind: &bind {post: /api/v1/namespaces/$ns/pods/p/binding, body: &binding {metadata: {name: p}, target: {name: n1}}}
.table: &table {Accept: "application/json;as=Table;v=v1;g=meta.k8s.io"}
.row: &row
  get: *p
  headers: *table
  only: [rows.0.cells.1, rows.0.cells.2, rows.0.cells.3, rows.0.cells.5, rows.0.cells.6, rows.0.cells.7, rows.0.cells.8]
.names: &names [items.*.metadata.name]

a pod gets defaults that a template does not:
  - <<: *try
    set:
      spec: &full
        hostNetwork: true
        serviceAccount: robot
        terminationGracePeriodSeconds: -3
        initContainers: [{name: i, image: i, resources: {limits: {cpu: 100u}}}]
        containers:
          - name: c
            image: "registry:5000/app"
            ports: [{containerPort: 80}]
            resources: {limits: {cpu: 1, memory: 1Gi}, requests: {cpu: 500m}}
            startupProbe: {grpc: {port: 1}}
            env: [{name: A, valueFrom: {resourceFieldRef: {resource: limits.cpu}}}]
  - {<<: *try-template, set: {template.spec: *full}}

the pull policy follows the tag of the image:
  - <<: *try
    set:
      spec.containers:
        - {name: a, image: "app:latest"}
        - {name: b, image: app}
        - {name: c, image: "app@sha256:aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa"}
        - {name: d, image: NotAnImage}
        - {name: e, image: "host:5000/a/b:1"}
    only: [spec.containers.*.imagePullPolicy]

volumes get their defaults:
  - <<: *try
    set:
      spec.serviceAccountName: robot
      spec.volumes:
        - {name: a}
        - {name: b, secret: {secretName: s}}
        - {name: c, hostPath: {path: /a}}
        - {name: d, projected: {sources: [{serviceAccountToken: {path: t}}, {downwardAPI: {items: [{path: f, fieldRef: {fieldPath: metadata.labels}}]}}]}}
        - {name: e, ephemeral: {volumeClaimTemplate: {spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}}}
        - {name: f, azureDisk: {diskName: d, diskURI: "https://d"}}
        - {name: g, iscsi: {targetPortal: t, iqn: "iqn.2001-04.com.example:a"}}
        - {name: h, rbd: {monitors: [m], image: i}}

fields of features that are off are dropped:
  - <<: *try
    set:
      spec.hostnameOverride: other
      spec.volumes: [{name: v, image: {reference: data}}]
      spec.containers.0.volumeMounts: [{name: v, mountPath: /v}]
      spec.containers.0.restartPolicy: Never
      spec.containers.0.lifecycle: {stopSignal: SIGINT}

the quality of service follows from cpu and memory:
  - {<<: *try, only: &qos [status.qosClass, spec.resources], set: {spec.containers.0.resources: {limits: {cpu: 0, ephemeral-storage: 1Gi}}}}
  - {<<: *try, only: *qos, set: {spec.containers.0.resources: {limits: {cpu: 1}}}}
  - {<<: *try, only: *qos, set: {spec.containers.0.resources: {limits: {cpu: 1, memory: 1Ki}, requests: {memory: 1024}}}}
  - {<<: *try, only: *qos, set: {spec.containers.0.resources: {limits: {cpu: 1, memory: 1Ki}}, spec.initContainers: [{name: i, image: i}]}}
  - {<<: *try, only: *qos, set: {spec.resources: {limits: {cpu: 1, memory: 1Gi}}}}
  - <<: *try
    only: *qos
    set:
      spec.resources: {limits: {cpu: 4, memory: 1Gi}}
      spec.containers.0.resources: {requests: {cpu: 500m}}
      spec.initContainers: [{name: s, image: i, restartPolicy: Always, resources: {requests: {cpu: 1}}}, {name: i, image: i, resources: {requests: {cpu: 2}}}]

faults in containers are named:
  - <<: *try
    set:
      spec.containers:
        - {name: Bad, image: " i", imagePullPolicy: Maybe, terminationMessagePolicy: Loud}
        - {name: c, image: i, ports: [{name: a--b, containerPort: 0}, {name: h, containerPort: 1, hostPort: 1}, {name: h, containerPort: 2, hostPort: 1}, {containerPort: 3, hostPort: 70000, protocol: ICMP}]}
        - {image: i, resizePolicy: [{resourceName: cpu, restartPolicy: Maybe}, {resourceName: cpu}]}
      spec.initContainers:
        - {name: c, image: i, lifecycle: {}, readinessProbe: {}}
        - {name: s, image: i, restartPolicy: Always, readinessProbe: {}}
      spec.ephemeralContainers: [{name: e, image: i}]

faults in the environment are named:
  - <<: *try
    set:
      spec.containers.0.env:
        - {value: a}
        - {name: a=b, valueFrom: {}}
        - {name: A, value: a, valueFrom: {fieldRef: {fieldPath: status.phase}}}
        - {name: B, valueFrom: {fieldRef: {fieldPath: spec.nothing}, secretKeyRef: {key: ..}}}
        - {name: C, valueFrom: {fieldRef: {fieldPath: "metadata.labels['a/']"}}}
        - {name: D, valueFrom: {resourceFieldRef: {resource: limits.cpu, divisor: 1Ki}}}
        - {name: E, valueFrom: {resourceFieldRef: {resource: limits.gpu}}}
        - {name: F, valueFrom: {configMapKeyRef: {name: m}}}
      spec.containers.0.envFrom: [{}, {prefix: "=", configMapRef: {}}, {secretRef: {name: Bad}}]

faults in probes and hooks are named:
  - <<: *try
    set:
      spec.containers.0.livenessProbe: {exec: {}, tcpSocket: {port: 1}, successThreshold: 2, periodSeconds: -1}
      spec.containers.0.readinessProbe: {httpGet: {port: 0, scheme: FTP, httpHeaders: [{name: a b}]}, terminationGracePeriodSeconds: 1}
      spec.containers.0.startupProbe: {grpc: {port: 70000}, terminationGracePeriodSeconds: 0}
      spec.containers.0.lifecycle: {postStart: {}, preStop: {sleep: {seconds: 31}}}

faults in resources are named:
  - {<<: *try, set: {spec.containers.0.resources: {limits: {pods: 1, example.com/gpu: 500m, hugepages-2Mi: 3Mi}, claims: [{name: a}, {name: a}, {}]}}}
  - {<<: *try, set: {spec.containers.0.resources: {requests: {cpu: -1, example.com/gpu: 1}}}}
  - {<<: *try, set: {spec.resources: {limits: {cpu: 1, ephemeral-storage: 1}, requests: {cpu: 1}}, spec.containers.0.resources: {limits: {cpu: 2}}}}
  - {<<: *try, set: {spec.resourceClaims: [{name: a, resourceClaimName: Bad}, {name: a, resourceClaimName: a, resourceClaimTemplateName: a}]}}
  - {<<: *try-template, set: {template.spec.overhead: {cpu: -1, other: 1}}}

faults in volumes are named:
  - <<: *try
    set:
      spec.volumes:
        - {name: a}
        - {name: a, emptyDir: {sizeLimit: -1}, cephfs: {}, downwardAPI: {}}
        - {name: B, hostPath: {path: /a/.., type: Pipe}}
        - {name: c, secret: {defaultMode: 1000, items: [{path: ..a}, {key: k, path: /a, mode: -1}]}}
        - {name: d, downwardAPI: {items: [{}, {path: a, resourceFieldRef: {resource: limits.cpu}}]}}
        - {name: e, projected: {sources: [{serviceAccountToken: {expirationSeconds: 1}}, {secret: {name: s, items: [&item {key: k, path: a}]}, configMap: {items: [*item]}}]}}
        - {name: f, ephemeral: {volumeClaimTemplate: {metadata: {name: mine}, spec: {}}}}
        - {name: g, persistentVolumeClaim: {claimName: p-f}}
        - {name: h, nfs: {path: relative}}
        - {name: i, csi: {driver: Bad_, nodePublishSecretRef: {}}}
        - {name: j, gcePersistentDisk: {partition: 256}}
        - {name: k, iscsi: {iqn: bad, chapAuthSession: true, initiatorName: bad}}
        - {name: l, fc: {targetWWNs: [a], wwids: [a]}}
        - {name: m, flexVolume: {options: {kubernetes.io/a: b}}}
        - {name: o, azureDisk: {kind: Managed, diskURI: "https://a", cachingMode: Some}}
        - {name: p, quobyte: {registry: host}}
        - {name: q, flocker: {}}

faults in mounts and devices are named:
  - <<: *try
    set:
      spec.volumes: [{name: v}, {name: block, persistentVolumeClaim: {claimName: c}}]
      spec.containers.0.volumeMounts:
        - {name: v, mountPath: /a, subPath: ../a, subPathExpr: /b, mountPropagation: Bidirectional, recursiveReadOnly: Enabled}
        - {name: absent, mountPath: /a, mountPropagation: Sideways}
        - {}
      spec.containers.0.volumeDevices: [{name: v, devicePath: /a}, {name: block, devicePath: /dev/../a}, {name: block}]

faults in placement are named:
  - <<: *try
    set:
      spec.nodeName: n1
      spec.nodeSelector: {a/: b}
      spec.schedulingGates: [{name: a}, {name: a}, {name: b/}]
      spec.tolerations: [{value: a}, {key: a, operator: Exists, value: a}, {key: a/, operator: Maybe, effect: None}, {key: a, tolerationSeconds: 1}]
      spec.topologySpreadConstraints:
        - {maxSkew: 0, topologyKey: z, whenUnsatisfiable: ScheduleAnyway, minDomains: 1, matchLabelKeys: [a]}
        - {maxSkew: 1, topologyKey: z, whenUnsatisfiable: ScheduleAnyway, nodeTaintsPolicy: Maybe}
        - {maxSkew: 1}
      spec.affinity:
        nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {}, preferredDuringSchedulingIgnoredDuringExecution: [{weight: 0, preference: {matchExpressions: [{key: a, operator: Gt}]}}]}
        podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{namespaces: [Bad], labelSelector: {}, matchLabelKeys: [a], mismatchLabelKeys: [a]}]}
        podAntiAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 101, podAffinityTerm: {topologyKey: z, namespaceSelector: {matchLabels: {a: b/}}}}]}

label keys become requirements on the pod's own labels:
  - <<: *try
    set:
      metadata.labels: {a: x, b: z}
      spec.topologySpreadConstraints: [{maxSkew: 1, topologyKey: z, whenUnsatisfiable: DoNotSchedule, labelSelector: {}, matchLabelKeys: [a, c]}]
      spec.affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: z, labelSelector: {}, matchLabelKeys: [a], mismatchLabelKeys: [b]}]}}
  - <<: *try
    set:
      metadata.labels: {a: x}
      spec.affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: z, labelSelector: {matchLabels: {a: x}}, matchLabelKeys: [a]}]}}

faults in names and networking are named:
  - <<: *try-template
    set:
      template.metadata: {labels: {a: b/}, annotations: {a/: b}}
      template.spec:
        containers: [{name: c, image: i, ports: [{containerPort: 1, hostPort: 2}]}]
        hostNetwork: true
        hostname: a.b
        subdomain: a.b
        serviceAccountName: Bad
        priorityClassName: Bad
        runtimeClassName: Bad
        preemptionPolicy: Sometimes
        activeDeadlineSeconds: 0
        readinessGates: [{conditionType: a/}]
        hostAliases: [{ip: nowhere, hostnames: [Bad]}]
        dnsConfig: {nameservers: [1.1.1.1, 1.1.1.2, 1.1.1.3, nowhere], searches: [_a.example., Bad]}
  - {<<: *try, set: {spec.dnsPolicy: None}}
  - {<<: *try, set: {spec.dnsPolicy: None, spec.dnsConfig: {}}}

faults in security contexts are named:
  - <<: *try
    set:
      spec.hostPID: true
      spec.shareProcessNamespace: true
      spec.securityContext: {runAsUser: -1, supplementalGroups: [-1], fsGroupChangePolicy: Never, sysctls: [{name: a.b}, {name: a.b}, {name: A}, {}], seccompProfile: {type: Localhost}, appArmorProfile: {}}
      spec.containers.0.securityContext: {allowPrivilegeEscalation: false, capabilities: {add: [CAP_SYS_ADMIN]}, procMount: Unmasked, appArmorProfile: {type: Unconfined, localhostProfile: a}, windowsOptions: {runAsUserName: a/b}}
  - {<<: *try, set: {spec.hostUsers: false, spec.hostNetwork: true, spec.hostIPC: true}}
  - {<<: *try, set: {spec.os: {name: windows}, spec.hostPID: true, spec.securityContext: {fsGroup: 1}, spec.containers.0.securityContext: {capabilities: {}}}}
  - {<<: *try, set: {spec.os: {name: linux}, spec.securityContext: {windowsOptions: {}}}}
  - {<<: *try, set: {spec.os: {name: plan9}}}

annotations that mean something are checked:
  - <<: *try
    set:
      metadata.annotations:
        kubernetes.io/config.mirror: a
        controller.kubernetes.io/pod-deletion-cost: "+1"
        scheduler.alpha.kubernetes.io/tolerations: "[{}]"
        seccomp.security.alpha.kubernetes.io/pod: unconfined
        container.apparmor.security.beta.kubernetes.io/absent: unconfined
      spec.securityContext: {seccompProfile: {type: RuntimeDefault}}
      spec.serviceAccountName: robot
  - {post: *pods, body: *pod, set: {metadata.annotations: {container.apparmor.security.beta.kubernetes.io/c: localhost/mine}}}
  - {patch: *p, body: {metadata: {annotations: null}}}

doubtful pods are accepted with a warning:
  - {<<: *try, set: {metadata.name: a.b}}
  - {<<: *try, set: {spec.nodeSelector: {beta.kubernetes.io/os: linux}}}
  - {<<: *try, set: {spec.containers.0.resources: {requests: {memory: 100m}}}}
  - {<<: *try, set: {spec.containers.0.env: [{name: A, value: a}, {name: A, value: b}]}}
  - {<<: *try, set: {spec.containers.0.env: [{name: A, value: a}, {name: A, value: "$(A)b"}]}}
  - {<<: *try, set: {spec.containers.0.ports: [{containerPort: 80}, {containerPort: 80}]}}
  - {<<: *try, set: {spec.imagePullSecrets: [{}]}}
  - {<<: *try, set: {spec.hostAliases: [{ip: 010.0.0.1}]}}
  - {<<: *try, set: {spec.volumes: [{name: v, configMap: {name: m, items: [{key: a, path: a}, {key: b, path: a/b}]}}]}}

tolerations can be added and a deadline lowered:
  - {<<: *create, set: {spec.activeDeadlineSeconds: 100, spec.tolerations: [&held {key: a, effect: NoExecute}], spec.containers.0.resources: {limits: {memory: 1Ki}}}}
  - {<<: *change, body: {spec: {activeDeadlineSeconds: 50, tolerations: [{key: b}, {<<: *held, tolerationSeconds: 5}]}}}
  - {<<: *change, body: {metadata: {labels: {a: b}}}}
  - {<<: *change, body: {spec: {containers: [{name: c, resources: {limits: {memory: "1024"}}}]}}}
  - {<<: *change, body: {spec: {activeDeadlineSeconds: 60}}}
  - {<<: *change, body: {spec: {activeDeadlineSeconds: null, tolerations: [*held]}}}
  - {<<: *change, body: {spec: {initContainers: [{name: i, image: i}]}}}
  - {<<: *change, body: {spec: {nodeSelector: {a: b}}}}

a gated pod's placement can be narrowed, and it binds once its gates are gone:
  - post: *pods
    body: *pod
    set: {spec.schedulingGates: [{name: a}], spec.nodeSelector: {a: b}, spec.affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [&a {key: a, operator: Exists}]}]}}}}
  - *row
  - *bind
  - {<<: *change, body: {spec: {nodeSelector: {c: d}, affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [*a, {key: b, operator: Exists}]}]}}}}}}
  - {<<: *change, body: {spec: {schedulingGates: [{name: b}], nodeSelector: {a: c}, affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [*a]}]}}}}}}
  - {<<: *change, body: {spec: {schedulingGates: null}}}
  - *bind
  - {get: *p, only: [status, metadata.generation]}

a binding checks its pod and hands on its annotations:
  - *bind
  - *create
  - {<<: *bind, set: {metadata.name: other}}
  - {<<: *bind, set: {metadata.uid: other}, only: [reason]}
  - {<<: *bind, post: "/api/v1/namespaces/$ns/pods/p/binding?dryRun=All"}
  - {post: /api/v1/namespaces/$ns/bindings, body: *binding, set: {metadata.annotations: {a: b}, metadata.labels: {c: d}}}
  - {get: *p}
  - *bind

a status write keeps the spec, the owners and the class:
  - *create
  - <<: *report
    body:
      metadata: {labels: {a: b}, ownerReferences: [{apiVersion: v1, kind: Node, name: a, uid: a}]}
      spec: {hostname: other}
      status: {qosClass: null, podIP: 10.0.0.1, observedGeneration: 1, conditions: [{type: Ready, status: "True", observedGeneration: 1}]}
  - {<<: *report, body: {status: {observedGeneration: null, conditions: [{type: Ready, status: "False"}], podIP: null, podIPs: [{ip: "fd00::1"}, {ip: 10.0.0.2}]}}}
  - <<: *report
    body: {status: {qosClass: Guaranteed, nominatedNodeName: Bad, conditions: [{type: a/}], podIPs: [{ip: "fd00::1"}, {ip: "fd00::2"}], hostIPs: [{ip: 10.0.0.1}], resourceClaimStatuses: [{name: a}]}}

a container that has ended for good stays ended:
  - {<<: *create, set: {spec.restartPolicy: OnFailure}}
  - {<<: *report, body: {status: {containerStatuses: [{name: c, state: {terminated: {exitCode: 1}}}]}}, only: []}
  - {<<: *report, body: &running {status: {containerStatuses: [{name: c, state: {running: {}}}]}}, only: []}
  - {<<: *report, body: {status: {containerStatuses: [{name: c, state: {terminated: {exitCode: 0}}}]}}, only: []}
  - {<<: *report, body: *running}

ephemeral containers are only ever added, and only through their subresource:
  - *create
  - {<<: *change, body: {spec: {ephemeralContainers: [{name: e, image: i}]}}}
  - {<<: *debug, body: {metadata: {labels: {a: b}}, spec: {hostname: other, ephemeralContainers: [{name: e, image: i, targetContainerName: c}]}}}
  - {<<: *debug, body: {spec: {ephemeralContainers: [{name: e, image: other}]}}}
  - {<<: *debug, body: {spec: {ephemeralContainers: [{name: c, image: i, targetContainerName: e, ports: [{containerPort: 1}], resources: {limits: {cpu: 1}}}]}}}

a resize changes cpu and memory within the pod's class:
  - {<<: *create, set: {spec.containers.0.resources: {requests: {cpu: 1, memory: 1Gi}}, spec.initContainers: [{name: i, image: i}]}}
  - {<<: *resize, body: {metadata: {labels: {a: b}}, spec: {containers: [{name: c, image: other, resources: {requests: {cpu: 2}}}]}}}
  - {<<: *resize, body: {spec: {containers: [{name: c, resources: {requests: {memory: null}}}]}}}
  - {<<: *resize, body: {spec: {containers: [{name: c, resources: {requests: {cpu: 0, memory: 0}}}]}}}
  - {<<: *resize, body: {spec: {containers: [{name: c, resources: {requests: {ephemeral-storage: 1}}}]}}}
  - {<<: *resize, body: {spec: {initContainers: [{name: i, resources: {requests: {cpu: 1}}}]}}}
  - {<<: *resize, body: {spec: {containers: [{name: d, image: i}]}}}

pods are selected by their own fields:
  - {<<: *create, set: {metadata.name: a, spec.hostNetwork: true, spec.serviceAccountName: robot}}
  - {<<: *create, set: {spec.restartPolicy: Never}}
  - {<<: *report, body: {status: {podIP: 10.0.0.1, nominatedNodeName: n1}}, only: []}
  - {get: "/api/v1/namespaces/$ns/pods?fieldSelector=spec.hostNetwork=false,spec.restartPolicy=Never", only: *names}
  - {get: "/api/v1/namespaces/$ns/pods?fieldSelector=spec.serviceAccountName=robot,spec.schedulerName=default-scheduler", only: *names}
  - {get: "/api/v1/namespaces/$ns/pods?fieldSelector=status.podIP=10.0.0.1,status.nominatedNodeName=n1", only: *names}

the table follows a pod through its life:
  - <<: *create
    set:
      spec.nodeName: n1
      spec.readinessGates: [{conditionType: a}, {conditionType: b}]
      spec.initContainers: [{name: s, image: i, restartPolicy: Always}, {name: i, image: i}]
      spec.containers: [{name: c, image: i}, {name: d, image: i}]
  - {get: *p, headers: *table, only: &headings [columnDefinitions.*.name, columnDefinitions.*.type, columnDefinitions.*.priority]}
  - *row
  - {<<: *report, only: [], body: {status: {initContainerStatuses: [&sidecar {name: s, started: true, ready: true, restartCount: 1}, {name: i, restartCount: 2}]}}}
  - *row
  - {<<: *report, only: [], body: {status: {initContainerStatuses: [*sidecar, {name: i, state: {terminated: {exitCode: 1, signal: 9}}}]}}}
  - *row
  - <<: *report
    only: []
    body:
      status:
        phase: Running
        podIP: 10.0.0.1
        conditions: [{type: a, status: "True"}]
        initContainerStatuses: [*sidecar, {name: i, restartCount: 2, state: {terminated: {exitCode: 0}}}]
        containerStatuses: [{name: c, restartCount: 4, state: {waiting: {reason: CrashLoopBackOff}}}, &up {name: d, ready: true, state: {running: {}}}]
  - *row
  - {<<: *report, only: [], body: {status: {containerStatuses: [&done {name: c, state: {terminated: {reason: Completed}}}, *up]}}}
  - *row
  - {<<: *report, only: [], body: {status: {containerStatuses: [*done, {name: d, state: {terminated: {exitCode: 3}}}]}}}
  - *row
  - {delete: *p, only: []}
  - *row

a pod template has a generation and columns:
  - {post: /api/v1/namespaces/$ns/podtemplates, body: *template}
  - {patch: &t /api/v1/namespaces/$ns/podtemplates/t, body: {template: {metadata: {labels: {b: c, a: d}}}}}
  - {get: *t, headers: *table, only: [columnDefinitions.*.name, rows.*.cells]}
  - {patch: *t, body: {template: {spec: {containers: [{name: c}], ephemeralContainers: [{name: e, image: i}]}}}}
  - {delete: *t}

an image that is named by its id is not pulled again:
  - <<: *try
    set: {spec.containers.0.image: 0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef}
    only: [spec.containers.0.imagePullPolicy]

a preference for a value that no label can have draws a warning:
  - <<: *try
    set:
      spec.affinity.nodeAffinity.preferredDuringSchedulingIgnoredDuringExecution:
        - {weight: 1, preference: {matchExpressions: [{key: zone, operator: In, values: [a, "b,c"]}]}}

an image whose repository has more than 255 characters is not always pulled:
  - <<: *try
    set:
      spec.containers:
        - {name: c0, image: aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa}
        - {name: c1, image: aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa}
        - {name: c2, image: r.io/aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa}
        - {name: c3, image: x/aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa}
    only: [spec.containers.*.imagePullPolicy]

empty pod-level resources make a pod BestEffort, through a resize too:
  - {<<: *create, set: {spec.resources: {}, spec.containers.0.resources: {requests: {cpu: 1}}}, only: [status.qosClass]}
  - {patch: /api/v1/namespaces/$ns/pods/p/resize, type: *strategic, body: {spec: {containers: [{name: c, resources: {requests: {cpu: 2}}}]}}, only: [status.qosClass]}

the row of a finished pod has a condition:
  - *create
  - &rows {get: *pods, headers: {Accept: "application/json;as=Table;v=v1;g=meta.k8s.io"}, only: [rows.*.conditions]}
  - {<<: *report, body: {status: {phase: Failed}}, only: []}
  - *rows
  - {<<: *rows, get: *p}
