# PodSecurity, and the plugins for claims, ingresses and signing requests. The reference's plugins read caches, so a
# case first waits, with a dry run, until its label or grant takes effect.

.anchors:
  - &namespace /api/v1/namespaces/$ns
  - &pods /api/v1/namespaces/$ns/pods
  - &x /api/v1/namespaces/$ns/pods/x
  - &plain {metadata: {name: x}, spec: {containers: [{name: c, image: i}]}}
  - &locked {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
  - &confined
    metadata: {name: x}
    spec:
      securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
      containers: [{name: c, image: i, securityContext: *locked}]
  - &try {post: "/api/v1/namespaces/$ns/pods?dryRun=All", body: *plain, only: [reason]}
  - &try-confined {<<: *try, body: *confined}
  - &add {post: *pods, body: *plain, until: {code: 201}, only: []}
  - &ready {<<: *try, body: *confined, set: {metadata.name: ready}, until: {code: 201}}
  - &enforced {<<: *try, set: {metadata.name: probe, spec.hostPID: true}, until: {code: 403}, says: violates PodSecurity}
  - &label {patch: *namespace, body: {}, only: [reason, details]}
  - &baseline {<<: *label, set: {metadata.labels: {pod-security.kubernetes.io/enforce: baseline}}}
  - &restricted {<<: *label, set: {metadata.labels: {pod-security.kubernetes.io/enforce: restricted}}}
  - &template {metadata: {labels: {a: b}}, spec: {containers: [{name: c, image: i}]}}
  - &once {spec: {restartPolicy: Never, containers: [{name: c, image: i}]}}
  - &workload {metadata: {name: x}, spec: {selector: {matchLabels: {a: b}}, template: *template}}
  - &try-deployment {post: "/apis/apps/v1/namespaces/$ns/deployments?dryRun=All", body: *workload}
  - &claim /api/v1/namespaces/$ns/persistentvolumeclaims/x
  - &add-claim
    post: /api/v1/namespaces/$ns/persistentvolumeclaims
    body: {metadata: {name: x}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}, volumeName: v}}
    only: []
  - &bind {patch: /api/v1/namespaces/$ns/persistentvolumeclaims/x/status, body: {status: {phase: Bound, capacity: {storage: 1Gi}}}, only: []}
  - &grow {patch: *claim, body: {spec: {resources: {requests: {storage: 2Gi}}}}, only: [reason]}
  - &request
    metadata: {name: $ns}
    spec: {signerName: example.com/$ns, usages: [client auth], request: LS0tLS1CRUdJTiBDRVJUSUZJQ0FURSBSRVFVRVNULS0tLS0KTUlHTk1FRUNBUUF3RGpFTU1Bb0dBMVVFQXd3RFlXNXVNQ293QlFZREsyVndBeUVBTWRhL1FsanRpZjVjOTZMcAp6NFNCV2xTTmdsV2pJTzI2WFBFeE5OQlJmR2FnQURBRkJnTXJaWEFEUVFETFRkSElkZ09KWG9DeEpqYXE5QnlhCm1yRDR1SEg1ZmhDeEpZZ1ZDMTNBbVNtS2RWKy91Q2VVOEhtM1RWT0RzNHFNTXFLQXp2VmhiYmRhcGQzazU5RUYKLS0tLS1FTkQgQ0VSVElGSUNBVEUgUkVRVUVTVC0tLS0tCg==}
  - &try-request {post: "/apis/certificates.k8s.io/v1/certificatesigningrequests?dryRun=All", body: *request, only: [reason]}
  - &add-request {post: /apis/certificates.k8s.io/v1/certificatesigningrequests, body: *request, only: []}
  - &ann {Impersonate-User: ann-$ns}
  - &approve {patch: /apis/certificates.k8s.io/v1/certificatesigningrequests/$ns/approval, headers: *ann, body: {status: {conditions: [{type: Approved, status: "True"}]}}, only: [reason]}
  - &fail {<<: *approve, patch: /apis/certificates.k8s.io/v1/certificatesigningrequests/$ns/status, body: {status: {conditions: [{type: Failed, status: "True"}]}}}
  - &writes {apiGroups: [certificates.k8s.io], resources: [certificatesigningrequests/approval, certificatesigningrequests/status], verbs: [patch]}
  - &signers {apiGroups: [certificates.k8s.io], resources: [signers]}
  - &add-role {post: /apis/rbac.authorization.k8s.io/v1/clusterroles, body: {metadata: {name: $ns}}, only: []}
  - &add-binding
    post: /apis/rbac.authorization.k8s.io/v1/clusterrolebindings
    body: {metadata: {name: $ns}, roleRef: {kind: ClusterRole, name: $ns}, subjects: [{kind: User, name: ann-$ns}]}
    only: []
  - &granted {<<: *fail, body: {}, until: {code: 200}}

baseline refuses the host's namespaces, paths and ports:
  - *ready
  - *baseline
  - *enforced
  - *try
  - {<<: *try, set: {spec.hostNetwork: true}, says: 'violates PodSecurity "baseline:latest": host namespaces ('}
  - {<<: *try, set: {spec.hostIPC: true}}
  - {<<: *try, set: {spec.volumes: [{name: v, hostPath: {path: /}}]}, says: ': hostPath volumes ('}
  - {<<: *try, set: {spec.volumes: [{name: v, nfs: {server: s, path: /}}]}}
  - {<<: *try, set: {spec.containers.0.ports: [{containerPort: 80, hostPort: 80}]}, says: ': hostPort ('}
  - {<<: *try, set: {spec.containers.0.ports: [{containerPort: 80, hostPort: 0}]}}

baseline refuses further capabilities:
  - *ready
  - *baseline
  - *enforced
  - {<<: *try, set: {spec.containers.0.securityContext: {privileged: false}}}
  - {<<: *try, set: {spec.initContainers: [{name: i, image: i, securityContext: {capabilities: {add: [NET_RAW]}}}]}, says: ': non-default capabilities ('}
  - {<<: *try, set: {spec.containers.0.securityContext: {capabilities: {add: [AUDIT_WRITE, CHOWN, DAC_OVERRIDE, FOWNER, FSETID, KILL, MKNOD, NET_BIND_SERVICE, SETFCAP, SETGID, SETPCAP, SETUID, SYS_CHROOT]}}}}
  - {<<: *try, set: {spec.containers.0.securityContext: {capabilities: {add: [CAP_CHOWN]}}}}
  - {<<: *try, set: {spec.containers.0.securityContext: {capabilities: {add: [chown]}}}}

baseline refuses an unconfined AppArmor profile:
  - *ready
  - *baseline
  - *enforced
  - {<<: *try, set: {spec.securityContext: {appArmorProfile: {type: Unconfined}}}, says: ': forbidden AppArmor profile'}
  - {<<: *try, set: {spec.containers.0.securityContext: {appArmorProfile: {type: Unconfined}}}}
  - {<<: *try, set: {spec.containers.0.securityContext: {appArmorProfile: {type: Localhost, localhostProfile: p}}}}
  - {<<: *try, set: {metadata.annotations: {container.apparmor.security.beta.kubernetes.io/c: unconfined}}}
  - {<<: *try, set: {metadata.annotations: {container.apparmor.security.beta.kubernetes.io/c: localhost/p}}}
  - {<<: *try, set: {metadata.annotations: {container.apparmor.security.beta.kubernetes.io/c: runtime/default}}}

baseline limits SELinux options:
  - *ready
  - *baseline
  - *enforced
  - {<<: *try, set: {spec.securityContext: {seLinuxOptions: {type: spc_t}}}, says: ': seLinuxOptions ('}
  - {<<: *try, set: {spec.containers.0.securityContext: {seLinuxOptions: {user: u}}}}
  - {<<: *try, set: {spec.containers.0.securityContext: {seLinuxOptions: {role: r}}}}
  - {<<: *try, set: {spec.containers.0.securityContext: {seLinuxOptions: {type: container_engine_t, level: s0}}}}

baseline refuses an unconfined seccomp profile:
  - *ready
  - *baseline
  - *enforced
  - {<<: *try, set: {spec.securityContext: {seccompProfile: {type: Unconfined}}}, says: ': seccompProfile ('}
  - {<<: *try, set: {spec.containers.0.securityContext: {seccompProfile: {type: Unconfined}}}}
  - {<<: *try, set: {metadata.annotations: {seccomp.security.alpha.kubernetes.io/pod: unconfined}}}

baseline allows the safe sysctls:
  - *ready
  - *baseline
  - *enforced
  - {<<: *try, set: {spec.securityContext: {sysctls: [{name: kernel.msgmax, value: "1"}]}}, says: ': forbidden sysctls ('}
  - {<<: *try, set: {spec.securityContext: {sysctls: [{name: kernel.shm_rmid_forced, value: "1"}, {name: net.ipv4.ip_local_port_range, value: "1"}, {name: net.ipv4.ip_unprivileged_port_start, value: "1"}, {name: net.ipv4.ping_group_range, value: "1"}, {name: net.ipv4.tcp_syncookies, value: "1"}, {name: net.ipv4.ip_local_reserved_ports, value: "1"}, {name: net.ipv4.tcp_fin_timeout, value: "1"}, {name: net.ipv4.tcp_keepalive_intvl, value: "1"}, {name: net.ipv4.tcp_keepalive_probes, value: "1"}, {name: net.ipv4.tcp_keepalive_time, value: "1"}, {name: net.ipv4.tcp_rmem, value: "1"}, {name: net.ipv4.tcp_wmem, value: "1"}]}}}
  - {<<: *try, set: {spec.securityContext: {sysctls: [{name: net/ipv4/tcp_syncookies, value: "1"}]}}}

baseline refuses a host in a probe or a hook:
  - *ready
  - *baseline
  - *enforced
  - {<<: *try, set: {spec.containers.0.livenessProbe: {httpGet: {host: h, port: 80}}}, says: ': probe or lifecycle host ('}
  - {<<: *try, set: {spec.containers.0.startupProbe: {tcpSocket: {host: h, port: 80}}}}
  - {<<: *try, set: {spec.containers.0.lifecycle: {preStop: {httpGet: {host: h, port: 80}}}}}
  - {<<: *try, set: {spec.containers.0.readinessProbe: {httpGet: {port: 80}}}}

baseline refuses an unmasked proc:
  - *ready
  - *baseline
  - *enforced
  - {<<: *try, set: {spec.hostUsers: false, spec.containers.0.securityContext: {procMount: Unmasked}}, says: ': procMount ('}
  - {<<: *try, set: {spec.containers.0.securityContext: {procMount: Default}}}

baseline allows more from version 27 on:
  - *ready
  - {<<: *label, set: {metadata.labels: {pod-security.kubernetes.io/enforce: baseline, pod-security.kubernetes.io/enforce-version: v1.26}}}
  - *enforced
  - {<<: *try, set: {spec.securityContext: {sysctls: [{name: net.ipv4.ip_local_reserved_ports, value: "1"}]}}, says: '"baseline:v1.26"'}
  - {<<: *label, set: {metadata.labels: {pod-security.kubernetes.io/enforce-version: v1.27}}}
  - {<<: *try, set: {spec.securityContext: {sysctls: [{name: net.ipv4.ip_local_reserved_ports, value: "1"}]}}, until: {code: 201}}

baseline allows more from version 29 on:
  - *ready
  - {<<: *label, set: {metadata.labels: {pod-security.kubernetes.io/enforce: baseline, pod-security.kubernetes.io/enforce-version: v1.28}}}
  - *enforced
  - {<<: *try, set: {spec.securityContext: {sysctls: [{name: net.ipv4.tcp_keepalive_time, value: "1"}]}}, says: '"baseline:v1.28"'}
  - {<<: *label, set: {metadata.labels: {pod-security.kubernetes.io/enforce-version: v1.29}}}
  - {<<: *try, set: {spec.securityContext: {sysctls: [{name: net.ipv4.tcp_keepalive_time, value: "1"}]}}, until: {code: 201}}

baseline allows more from version 31 on:
  - *ready
  - {<<: *label, set: {metadata.labels: {pod-security.kubernetes.io/enforce: baseline, pod-security.kubernetes.io/enforce-version: v1.30}}}
  - *enforced
  - {<<: *try, set: {spec.securityContext: {seLinuxOptions: {type: container_engine_t}}}, says: '"baseline:v1.30"'}
  - {<<: *label, set: {metadata.labels: {pod-security.kubernetes.io/enforce-version: v1.31}}}
  - {<<: *try, set: {spec.securityContext: {seLinuxOptions: {type: container_engine_t}}}, until: {code: 201}}

baseline allows more from version 32 on:
  - *ready
  - {<<: *label, set: {metadata.labels: {pod-security.kubernetes.io/enforce: baseline, pod-security.kubernetes.io/enforce-version: v1.31}}}
  - *enforced
  - {<<: *try, set: {spec.securityContext: {sysctls: [{name: net.ipv4.tcp_rmem, value: "1"}]}}, says: '"baseline:v1.31"'}
  - {<<: *label, set: {metadata.labels: {pod-security.kubernetes.io/enforce-version: v1.32}}}
  - {<<: *try, set: {spec.securityContext: {sysctls: [{name: net.ipv4.tcp_rmem, value: "1"}]}}, until: {code: 201}}

baseline allows a probe's host before version 34:
  - *ready
  - {<<: *label, set: {metadata.labels: {pod-security.kubernetes.io/enforce: baseline, pod-security.kubernetes.io/enforce-version: v1.33}}}
  - *enforced
  - {<<: *try, set: {spec.containers.0.livenessProbe: {httpGet: {host: h, port: 80}}}}

baseline reads seccomp annotations before version 19:
  - *ready
  - {<<: *label, set: {metadata.labels: {pod-security.kubernetes.io/enforce: baseline, pod-security.kubernetes.io/enforce-version: v1.18}}}
  - *enforced
  - {<<: *try, set: {metadata.annotations: {seccomp.security.alpha.kubernetes.io/pod: unconfined}}, says: ': seccompProfile ('}
  - {<<: *try, set: {metadata.annotations: {container.seccomp.security.alpha.kubernetes.io/c: unconfined}}}
  - {<<: *try, set: {metadata.annotations: {container.seccomp.security.alpha.kubernetes.io/other: unconfined}}}
  - {<<: *try, set: {metadata.annotations: {seccomp.security.alpha.kubernetes.io/pod: docker/default}}}
  - {<<: *try, set: {spec.securityContext: {seccompProfile: {type: Unconfined}}}}

a version from the future is the latest:
  - *ready
  - {<<: *label, set: {metadata.labels: {pod-security.kubernetes.io/enforce: baseline, pod-security.kubernetes.io/enforce-version: v1.99}}}
  - *enforced
  - {<<: *try, set: {spec.containers.0.livenessProbe: {httpGet: {host: h, port: 80}}}, says: '"baseline:v1.99"'}

restricted refuses escalation:
  - *ready
  - *restricted
  - *enforced
  - *try-confined
  - {<<: *try, says: '"restricted:latest": allowPrivilegeEscalation != false ('}
  - {<<: *try-confined, set: {spec.containers.0.securityContext: {<<: *locked, allowPrivilegeEscalation: true}}}
  - {<<: *try-confined, set: {spec.initContainers: [{name: i, image: i}]}}

restricted drops all capabilities:
  - *ready
  - *restricted
  - *enforced
  - {<<: *try-confined, set: {spec.containers.0.securityContext: {<<: *locked, capabilities: {drop: [all]}}}, says: ': unrestricted capabilities ('}
  - {<<: *try-confined, set: {spec.containers.0.securityContext: {<<: *locked, capabilities: {drop: [ALL], add: [NET_BIND_SERVICE]}}}}
  - {<<: *try-confined, set: {spec.containers.0.securityContext: {<<: *locked, capabilities: {drop: [ALL], add: [CHOWN]}}}}
  - {<<: *try-confined, set: {spec.containers.0.securityContext: {<<: *locked, capabilities: {drop: [ALL], add: [SYS_ADMIN]}}}, says: 'latest": unrestricted capabilities ('}

restricted limits the types of volumes:
  - *ready
  - *restricted
  - *enforced
  - {<<: *try-confined, set: {spec.volumes: [{name: v, nfs: {server: s, path: /}}]}, says: ': restricted volume types ('}
  - {<<: *try-confined, set: {spec.volumes: [{name: v, hostPath: {path: /}}]}, says: 'latest": restricted volume types ('}
  - {<<: *try-confined, set: {spec.volumes: [{name: a}, {name: b, secret: {secretName: s}}, {name: c, configMap: {name: s}}, {name: d, csi: {driver: d}}, {name: e, projected: {}}, {name: f, downwardAPI: {}}, {name: g, persistentVolumeClaim: {claimName: c}}]}}

restricted refuses root:
  - *ready
  - *restricted
  - *enforced
  - {<<: *try-confined, set: {spec.securityContext.runAsNonRoot: null}, says: ': runAsNonRoot != true ('}
  - {<<: *try-confined, set: {spec.securityContext.runAsNonRoot: null, spec.containers.0.securityContext.runAsNonRoot: true}}
  - {<<: *try-confined, set: {spec.securityContext.runAsNonRoot: false, spec.containers.0.securityContext.runAsNonRoot: true}}
  - {<<: *try-confined, set: {spec.containers.0.securityContext.runAsNonRoot: false}}
  - {<<: *try-confined, set: {spec.securityContext.runAsUser: 0}, says: ': runAsUser=0 ('}
  - {<<: *try-confined, set: {spec.containers.0.securityContext.runAsUser: 0}}
  - {<<: *try-confined, set: {spec.containers.0.securityContext.runAsUser: 1, spec.containers.0.securityContext.runAsGroup: 0}}

restricted needs a seccomp profile:
  - *ready
  - *restricted
  - *enforced
  - {<<: *try-confined, set: {spec.securityContext.seccompProfile: null}, says: ': seccompProfile ('}
  - {<<: *try-confined, set: {spec.securityContext.seccompProfile: null, spec.containers.0.securityContext.seccompProfile: {type: Localhost, localhostProfile: p}}}
  - {<<: *try-confined, set: {spec.containers.0.securityContext.seccompProfile: {type: Unconfined}}}

restricted spares Windows pods the Linux controls:
  - *ready
  - {<<: *label, set: {metadata.labels: {pod-security.kubernetes.io/enforce: restricted, pod-security.kubernetes.io/enforce-version: v1.25}}}
  - *enforced
  - {<<: *try, set: {spec.os: {name: windows}, spec.securityContext: {runAsNonRoot: true}}}
  - {<<: *try, set: {spec.os: {name: windows}}, says: '25": runAsNonRoot'}

restricted does not spare Windows pods before version 25:
  - *ready
  - {<<: *label, set: {metadata.labels: {pod-security.kubernetes.io/enforce: restricted, pod-security.kubernetes.io/enforce-version: v1.24}}}
  - *enforced
  - {<<: *try, set: {spec.os: {name: windows}, spec.securityContext: {runAsNonRoot: true}}}

restricted refuses more from version 8 on:
  - *ready
  - {<<: *label, set: {metadata.labels: {pod-security.kubernetes.io/enforce: restricted, pod-security.kubernetes.io/enforce-version: v1.7}}}
  - *enforced
  - {<<: *try-confined, set: {spec.containers.0.securityContext.allowPrivilegeEscalation: true}}
  - {<<: *label, set: {metadata.labels: {pod-security.kubernetes.io/enforce-version: v1.8}}}
  - {<<: *try-confined, set: {spec.containers.0.securityContext.allowPrivilegeEscalation: true}, until: {code: 403}}

restricted refuses more from version 19 on:
  - *ready
  - {<<: *label, set: {metadata.labels: {pod-security.kubernetes.io/enforce: restricted, pod-security.kubernetes.io/enforce-version: v1.18}}}
  - *enforced
  - {<<: *try-confined, set: {spec.securityContext.seccompProfile: null}}
  - {<<: *label, set: {metadata.labels: {pod-security.kubernetes.io/enforce-version: v1.19}}}
  - {<<: *try-confined, set: {spec.securityContext.seccompProfile: null}, until: {code: 403}}

restricted refuses more from version 22 on:
  - *ready
  - {<<: *label, set: {metadata.labels: {pod-security.kubernetes.io/enforce: restricted, pod-security.kubernetes.io/enforce-version: v1.21}}}
  - *enforced
  - {<<: *try-confined, set: {spec.containers.0.securityContext.capabilities: null}}
  - {<<: *label, set: {metadata.labels: {pod-security.kubernetes.io/enforce-version: v1.22}}}
  - {<<: *try-confined, set: {spec.containers.0.securityContext.capabilities: null}, until: {code: 403}}

restricted refuses more from version 23 on:
  - *ready
  - {<<: *label, set: {metadata.labels: {pod-security.kubernetes.io/enforce: restricted, pod-security.kubernetes.io/enforce-version: v1.22}}}
  - *enforced
  - {<<: *try-confined, set: {spec.securityContext.runAsUser: 0}}
  - {<<: *label, set: {metadata.labels: {pod-security.kubernetes.io/enforce-version: v1.23}}}
  - {<<: *try-confined, set: {spec.securityContext.runAsUser: 0}, until: {code: 403}}

a pod from before the label can be changed and deleted:
  - {<<: *add, set: {metadata.finalizers: [example.com/f]}}
  - *restricted
  - *enforced
  - {patch: *x, body: {metadata: {labels: {a: b}}, spec: {activeDeadlineSeconds: 5}}, only: [reason]}
  - {patch: /api/v1/namespaces/$ns/pods/x/status, body: {status: {message: m}}, only: [reason]}
  - {delete: *x, only: [reason]}
  - {patch: *x, body: {metadata: {finalizers: null}}, only: [reason]}

a new image is held to the standard:
  - {<<: *add, set: {spec.initContainers: [{name: i, image: i}]}}
  - *restricted
  - *enforced
  - {patch: *x, type: application/strategic-merge-patch+json, body: {spec: {containers: [{name: c, image: j}]}}, only: [reason, details]}
  - {patch: *x, type: application/strategic-merge-patch+json, body: {spec: {initContainers: [{name: i, image: j}]}}, only: [reason, details]}

an ephemeral container is held to the standard:
  - {<<: *add, body: *confined}
  - *restricted
  - *enforced
  - {patch: /api/v1/namespaces/$ns/pods/x/ephemeralcontainers, body: {spec: {ephemeralContainers: [{name: e, image: i}]}}, only: [reason]}
  - {patch: /api/v1/namespaces/$ns/pods/x/ephemeralcontainers, body: {spec: {ephemeralContainers: [{name: e, image: i, securityContext: *locked}]}}, only: [reason]}

a pod from before the label can be bound and evicted:
  - *add
  - *restricted
  - *enforced
  - {post: /api/v1/namespaces/$ns/pods/x/binding, body: {metadata: {name: x}, target: {name: $ns}}, only: []}
  - {post: /api/v1/namespaces/$ns/pods/x/eviction, body: {apiVersion: policy/v1, kind: Eviction, metadata: {name: x}}, only: []}

removing the label ends enforcement:
  - *ready
  - *restricted
  - *enforced
  - {<<: *label, set: {metadata.labels: {pod-security.kubernetes.io/enforce: null}}}
  - {<<: *try, until: {code: 201}}

enforcement only warns of a deployment:
  - *ready
  - *restricted
  - *enforced
  - {post: "/apis/apps/v1/namespaces/$ns/deployments?dryRun=All", body: *workload}

enforcement only warns of a replica set:
  - *ready
  - *restricted
  - *enforced
  - {post: "/apis/apps/v1/namespaces/$ns/replicasets?dryRun=All", body: *workload}

enforcement only warns of a stateful set:
  - *ready
  - *restricted
  - *enforced
  - {post: "/apis/apps/v1/namespaces/$ns/statefulsets?dryRun=All", body: *workload}

enforcement only warns of a daemon set:
  - *ready
  - *restricted
  - *enforced
  - {post: "/apis/apps/v1/namespaces/$ns/daemonsets?dryRun=All", body: *workload}

enforcement only warns of a replication controller:
  - *ready
  - *restricted
  - *enforced
  - {post: "/api/v1/namespaces/$ns/replicationcontrollers?dryRun=All", body: {metadata: {name: x}, spec: {template: *template}}}

enforcement only warns of a pod template:
  - *ready
  - *restricted
  - *enforced
  - {post: "/api/v1/namespaces/$ns/podtemplates?dryRun=All", body: {metadata: {name: x}, template: *template}}

enforcement only warns of a cron job:
  - *ready
  - *restricted
  - *enforced
  - {post: "/apis/batch/v1/namespaces/$ns/cronjobs?dryRun=All", body: {metadata: {name: x}, spec: {schedule: "@daily", jobTemplate: {spec: {template: *once}}}}}

a warn label takes the place of the enforced level:
  - *ready
  - {<<: *label, set: {metadata.labels: {pod-security.kubernetes.io/enforce: restricted, pod-security.kubernetes.io/warn: baseline}}}
  - *enforced
  - *try-deployment

a warning has a version of its own:
  - *ready
  - {<<: *label, set: {metadata.labels: {pod-security.kubernetes.io/enforce: baseline, pod-security.kubernetes.io/warn: restricted, pod-security.kubernetes.io/warn-version: v1.7}}}
  - *enforced
  - {<<: *try-deployment, set: {spec.template.spec.securityContext: {runAsNonRoot: true}}}
  - *try-deployment

an audit label neither warns nor refuses:
  - *ready
  - {<<: *label, set: {metadata.labels: {pod-security.kubernetes.io/enforce: baseline, pod-security.kubernetes.io/audit: restricted}}}
  - *enforced
  - *try
  - *try-deployment

a namespace's levels are validated:
  - {<<: *label, set: {metadata.labels: {pod-security.kubernetes.io/enforce: strict}}}
  - {<<: *label, set: {metadata.labels: {pod-security.kubernetes.io/warn: Baseline, pod-security.kubernetes.io/audit: ""}}}
  - {<<: *label, set: {metadata.labels: {pod-security.kubernetes.io/enforce: privileged, pod-security.kubernetes.io/other: x}}}

a namespace's versions are validated:
  - {<<: *label, set: {metadata.labels: {pod-security.kubernetes.io/enforce-version: "1.30"}}}
  - {<<: *label, set: {metadata.labels: {pod-security.kubernetes.io/enforce-version: v1.30.1}}}
  - {<<: *label, set: {metadata.labels: {pod-security.kubernetes.io/enforce-version: v1.01}}}
  - {<<: *label, set: {metadata.labels: {pod-security.kubernetes.io/enforce-version: v2.0}}}
  - {<<: *label, set: {metadata.labels: {pod-security.kubernetes.io/enforce-version: ""}}}
  - {<<: *label, set: {metadata.labels: {pod-security.kubernetes.io/enforce-version: v1.0}}}
  - {<<: *label, set: {metadata.labels: {pod-security.kubernetes.io/enforce-version: latest}}}
  - {<<: *label, set: {metadata.labels: {pod-security.kubernetes.io/warn-version: v1, pod-security.kubernetes.io/audit-version: x}}}

a new namespace's labels are validated:
  - {post: "/api/v1/namespaces?dryRun=All", body: {metadata: {name: $ns-b, labels: {pod-security.kubernetes.io/enforce: strict}}}, only: [reason, details]}

pods that meet a new level cause no warning:
  - *add
  - {patch: *namespace, body: {metadata: {labels: {pod-security.kubernetes.io/enforce: baseline}}}}
  - {patch: *namespace, body: {metadata: {labels: {pod-security.kubernetes.io/warn: restricted}}}}

only a stricter level or another version warns of existing pods:
  - {<<: *add, set: {spec.hostPID: true}}
  - {sleep: 0.3}
  - {patch: *namespace, body: {metadata: {labels: {pod-security.kubernetes.io/enforce: restricted}}}}
  - {patch: *namespace, body: {metadata: {labels: {pod-security.kubernetes.io/audit: baseline}}}}
  - {patch: *namespace, body: {metadata: {labels: {pod-security.kubernetes.io/enforce: baseline}}}}
  - {patch: *namespace, body: {metadata: {labels: {pod-security.kubernetes.io/enforce-version: v1.30}}}}
  - {patch: *namespace, body: {metadata: {labels: {pod-security.kubernetes.io/enforce: privileged, pod-security.kubernetes.io/enforce-version: latest}}}}

a claim whose class is missing cannot grow:
  - {<<: *add-claim, set: {spec.storageClassName: $ns}}
  - *bind
  - *grow
  - {patch: *claim, body: {metadata: {labels: {a: b}}, spec: {resources: {requests: {storage: 1024Mi}}}}, only: [reason]}

a claim may name its expandable class in the annotation:
  - {post: /apis/storage.k8s.io/v1/storageclasses, body: {metadata: {name: $ns}, provisioner: example.com/p, allowVolumeExpansion: true}, only: []}
  - {<<: *add-claim, set: {metadata.annotations: {volume.beta.kubernetes.io/storage-class: $ns}}}
  - *bind
  - {<<: *grow, until: {code: 200}}
  - {delete: /apis/storage.k8s.io/v1/storageclasses/$ns, only: []}

only the client signer refuses the group of masters:
  - {<<: *try-request, set: {spec.request: &masters LS0tLS1CRUdJTiBDRVJUSUZJQ0FURSBSRVFVRVNULS0tLS0KTUlHbU1Gb0NBUUF3SnpFTU1Bb0dBMVVFQ2d3RFpHVjJNUmN3RlFZRFZRUUtEQTV6ZVhOMFpXMDZiV0Z6ZEdWeQpjekFxTUFVR0F5dGxjQU1oQUpnbG56ZVJoL3d3ZXRyTkZrNmRCOGk4TUh4NjdXcExuMEF1eDdkNGRURVpvQUF3CkJRWURLMlZ3QTBFQTJhWEduaVpzZytGWUhsTVFLTFZzYU5oTUExNkxnazRMNkhMRzBpMnpPdzJZdmNOY2lucTcKMVJrcjg4cUNxaG1LSlB0K3FrdndhaGo1eWp5TndVZTZEUT09Ci0tLS0tRU5EIENFUlRJRklDQVRFIFJFUVVFU1QtLS0tLQo=}}
  - {<<: *try-request, set: {spec.signerName: kubernetes.io/kube-apiserver-client, spec.request: *masters}}
  - {<<: *try-request, set: {spec.signerName: kubernetes.io/kube-apiserver-client, spec.request: LS0tLS1CRUdJTiBDRVJUSUZJQ0FURSBSRVFVRVNULS0tLS0KTUlHWU1Fd0NBUUF3R1RFWE1CVUdBMVVFQXd3T2MzbHpkR1Z0T20xaGMzUmxjbk13S2pBRkJnTXJaWEFESVFDSApYS1lLaDVZL0ZPZnZUck5hemZYT2kwdFBMdXhIVXVDamN4SndUcW1Ga0tBQU1BVUdBeXRsY0FOQkFPbWZPSmtzCm0yNkN5cDloemNncXdpV0hFcjFGV2NpNDhWMjRRUm44bE9JOHl5WlJBWlFNeERHdTd1eXRTemlvQm01NDh2TEQKWGlNUGpSejRoZ1VhN0FNPQotLS0tLUVORCBDRVJUSUZJQ0FURSBSRVFVRVNULS0tLS0K}}

approving and signing need a grant on the signer:
  - *add-request
  - {<<: *add-role, set: {rules: [*writes]}}
  - *add-binding
  - *granted
  - {<<: *approve, says: 'not permitted to approve requests with signerName'}
  - {<<: *fail, says: 'not permitted to sign requests with signerName'}
  - {<<: *approve, body: {}}

a grant to approve does not sign:
  - *add-request
  - {<<: *add-role, set: {rules: [*writes, {<<: *signers, verbs: [approve], resourceNames: [example.com/$ns]}]}}
  - *add-binding
  - *granted
  - *fail
  - *approve

a grant may name a signer's whole domain:
  - *add-request
  - {<<: *add-role, set: {rules: [*writes, {<<: *signers, verbs: [sign], resourceNames: ["example.com/*"]}]}}
  - *add-binding
  - *granted
  - *approve
  - *fail

a grant on another signer is not enough:
  - *add-request
  - {<<: *add-role, set: {rules: [*writes, {<<: *signers, verbs: [approve, sign], resourceNames: [example.com/other, "example.org/*", "*"]}]}}
  - *add-binding
  - *granted
  - *approve
  - *fail
