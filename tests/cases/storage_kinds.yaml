# Claims, volumes and the group storage.k8s.io.
.table: &table
  headers: {Accept: "application/json;as=Table;v=v1;g=meta.k8s.io"}
.columns: [&names columnDefinitions.*.name, &types columnDefinitions.*.type]
.claim: &claim {metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], storageClassName: "", resources: {requests: {storage: 1Gi}}}}
.try-claim: &try-claim {post: "/api/v1/namespaces/$ns/persistentvolumeclaims?dryRun=All", body: *claim}
.create-claim: &create-claim {post: /api/v1/namespaces/$ns/persistentvolumeclaims, body: *claim, only: []}
.data: &data /api/v1/namespaces/$ns/persistentvolumeclaims/data
.data-status: &data-status /api/v1/namespaces/$ns/persistentvolumeclaims/data/status
.volume: &volume {metadata: {name: $ns}, spec: {accessModes: [ReadWriteMany, ReadWriteOnce], capacity: {storage: 1Gi}}}
.try-volume: &try-volume {post: "/api/v1/persistentvolumes?dryRun=All", body: *volume}
.pv: &pv /api/v1/persistentvolumes/$ns
.classes: &classes /apis/storage.k8s.io/v1/storageclasses

an invalid claim is refused with every fault named:
  - <<: *try-claim
    set:
      spec:
        accessModes: [ReadWriteOncePod, ReadWriteOnce, Odd]
        selector: {matchExpressions: [{key: a, operator: In}]}
        resources: {requests: {storage: -1}}
        storageClassName: A
        volumeAttributesClassName: B
        volumeMode: ""
        dataSource: {kind: Odd, name: ""}
        dataSourceRef: {apiGroup: Not_A_Group, kind: "", name: a}

a claim's two data source fields mirror each other:
  - {<<: *try-claim, set: {spec.dataSource: {kind: PersistentVolumeClaim, name: a}}, only: &sources [spec.dataSource, spec.dataSourceRef]}
  - {<<: *try-claim, set: {spec.dataSource: {apiGroup: example.com, kind: Seed, name: a}}, only: *sources}
  - {<<: *try-claim, set: {spec.dataSourceRef: {apiGroup: example.com, kind: Seed, name: a}}, only: *sources}
  - {<<: *try-claim, set: {spec.dataSourceRef: {kind: PersistentVolumeClaim, name: a, namespace: other}}, only: *sources}

a claim is warned of a fractional size and of the class annotation:
  - {<<: *try-claim, set: {spec.resources.requests.storage: 1500u}}
  - {<<: *try-claim, set: {metadata.annotations: {volume.beta.kubernetes.io/storage-class: a}}}

a claim's class can move from its annotation to its field:
  - {<<: *create-claim, set: {spec.storageClassName: null, metadata.annotations: {volume.beta.kubernetes.io/storage-class: a}}}
  - {patch: *data, body: {metadata: {annotations: {volume.beta.kubernetes.io/storage-class: b}}}}
  - {patch: *data, body: {spec: {storageClassName: b}}}
  - {patch: *data, body: {metadata: {annotations: null}, spec: {storageClassName: a}}}
  - {patch: *data, body: {spec: {storageClassName: b, volumeMode: Block}}}

a bound claim can grow, and shrink only to above its capacity:
  - post: *classes
    body: {metadata: {name: $ns}, provisioner: example.com/disk, allowVolumeExpansion: true}
    only: []
  - {<<: *create-claim, set: {spec.storageClassName: $ns, spec.volumeName: v}}
  - {patch: *data, body: {spec: {resources: {requests: {storage: "1073741824"}}}}, only: [spec.resources]}
  - {patch: *data, body: {spec: {volumeAttributesClassName: fast}}}
  - {patch: *data-status, body: {status: {phase: Bound, accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}}}, only: [status]}
  - {patch: *data, body: {spec: {volumeAttributesClassName: fast, resources: {requests: {storage: 3Gi}}}}, until: {code: 200}, only: [spec]}
  - {patch: *data, body: {spec: {resources: {requests: {storage: 2Gi}}}}, only: [spec.resources]}
  - {patch: *data-status, body: {status: {currentVolumeAttributesClassName: fast}}, only: []}
  - {patch: *data, body: {spec: {volumeAttributesClassName: null, resources: {requests: {storage: 1Gi}}}}}
  - patch: *data-status
    body: {status: {capacity: {storage: -1}, allocatedResources: {cpu: 1, storage: -1}, allocatedResourceStatuses: {storage: Odd}}}
  - {get: *data, <<: *table, only: [*names, rows.0.cells.1, rows.0.cells.2, rows.0.cells.3, rows.0.cells.4, rows.0.cells.5, rows.0.cells.6, rows.0.cells.8]}
  - {delete: /apis/storage.k8s.io/v1/storageclasses/$ns, only: []}

an invalid volume is refused with every fault named:
  - {<<: *try-volume, set: {spec: {}}}
  - <<: *try-volume
    set:
      spec.capacity: {storage: 0, cpu: -1}
      spec.persistentVolumeReclaimPolicy: Odd
      spec.storageClassName: A
      spec.volumeMode: Odd
      spec.volumeAttributesClassName: ""
      spec.nodeAffinity: {}
      spec.nfs: {}
      spec.cephfs: {}
      spec.local: {}
  - {<<: *try-volume, set: {spec.hostPath: {path: /.}, spec.persistentVolumeReclaimPolicy: Recycle}}
  - {<<: *try-volume, set: {spec.local: {path: /a/../b}}}
  - {<<: *try-volume, set: {spec.volumeAttributesClassName: fast}}
  - {<<: *try-volume, set: {spec.gcePersistentDisk: {}, spec.flexVolume: {}}}
  - <<: *try-volume
    set:
      spec.local: {path: /a}
      spec.nodeAffinity.required.nodeSelectorTerms:
        - matchExpressions: [{key: "a b", operator: Odd}, {key: a, operator: Gt}, {key: a, operator: Exists, values: ["c d"]}, {key: a, operator: In}]
          matchFields: [{key: a, operator: Exists}, {key: metadata.name, operator: In, values: [A, b]}]
  - {<<: *try-volume, set: {spec.local: {path: /a}, spec.nodeAffinity.required: {}}}

a volume's references to secrets need a namespace:
  - {<<: *try-volume, set: {spec.csi: {driver: "a b", nodePublishSecretRef: {}, nodeExpandSecretRef: {name: A, namespace: B}, nodeStageSecretRef: {}}}}
  - {<<: *try-volume, set: {spec.cinder: {secretRef: {}}}}
  - {<<: *try-volume, set: {spec.storageos: {secretRef: {}}}}
  - {<<: *try-volume, set: {spec.iscsi: {secretRef: {}}}}
  - {<<: *try-volume, set: {spec.azureFile: {secretNamespace: ""}}}
  - {<<: *try-volume, set: {spec.glusterfs: {endpointsNamespace: A}}}
  - {<<: *try-volume, set: {spec.rbd: {monitors: [a], image: i}}}

a volume's source and affinity change only in the ways that upgrades need:
  - post: /api/v1/persistentvolumes
    body: *volume
    set:
      spec.csi: {driver: example.com, volumeHandle: h}
      spec.claimRef: {namespace: a, name: b}
      spec.volumeAttributesClassName: fast
      spec.nodeAffinity.required.nodeSelectorTerms: [{matchExpressions: [{key: beta.kubernetes.io/os, operator: Exists}]}]
  - patch: *pv
    body: {spec: {csi: {controllerExpandSecretRef: {name: a, namespace: b}}, nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/os, operator: Exists}]}]}}}}
  - {patch: *pv, body: {spec: {csi: {controllerExpandSecretRef: {name: c}}, nodeAffinity: null, volumeMode: Block, volumeAttributesClassName: null}}}
  - {patch: /api/v1/persistentvolumes/$ns/status, body: {status: {phase: Failed, reason: Broken, lastPhaseTransitionTime: null}}, only: [status]}
  - {get: *pv, <<: *table, only: [*names, rows.0.cells.1, rows.0.cells.2, rows.0.cells.3, rows.0.cells.4, rows.0.cells.5, rows.0.cells.7, rows.0.cells.8]}
  - {delete: *pv, only: []}

an invalid storage class is refused with every fault named:
  - post: *classes
    body:
      metadata: {name: $ns}
      provisioner: "a b"
      parameters: {"": v}
      reclaimPolicy: Recycle
      volumeBindingMode: ""
      allowedTopologies:
        - matchLabelExpressions: [{key: "a b", values: []}, {key: k, values: [a, a]}, {key: k, values: [b]}]
        - matchLabelExpressions: [{key: k, values: [a, b]}]
        - matchLabelExpressions: [{key: k, values: [b, a]}]
        - matchLabelExpressions: []
  - post: *classes
    body: {metadata: {name: $ns}, provisioner: Example.com/Disk, allowedTopologies: [{matchLabelExpressions: [{key: beta.kubernetes.io/os, values: [a]}]}]}
  - {patch: &class /apis/storage.k8s.io/v1/storageclasses/$ns, body: {provisioner: other, volumeBindingMode: WaitForFirstConsumer}}
  - {get: *class, <<: *table, only: [*names, *types, rows.0.cells.0, rows.0.cells.1, rows.0.cells.2, rows.0.cells.3, rows.0.cells.4]}
  - {delete: *class}

a CSI driver gets its defaults and is never updated blindly:
  - {post: /apis/storage.k8s.io/v1/csidrivers, body: &driver {metadata: {name: $ns}, spec: {attachRequired: false}}}
  - {put: &csi /apis/storage.k8s.io/v1/csidrivers/$ns, body: *driver}
  - {patch: *csi, body: {spec: {tokenRequests: [{audience: a}]}}}
  - {get: *csi, <<: *table, only: [*names, *types, rows.0.cells.1, rows.0.cells.2, rows.0.cells.4, rows.0.cells.6]}
  - {delete: *csi, only: [kind]}

a volume attachment's status is written only through its subresource:
  - post: /apis/storage.k8s.io/v1/volumeattachments
    body: {metadata: {name: $ns}, spec: {attacher: a, nodeName: b, source: {persistentVolumeName: c}}, status: {attached: true}}
  - {patch: /apis/storage.k8s.io/v1/volumeattachments/$ns/status, body: {status: {attached: true}}}
  - {get: &attachment /apis/storage.k8s.io/v1/volumeattachments/$ns, <<: *table, only: [*names, *types, rows.0.cells.2, rows.0.cells.4]}
  - {delete: *attachment, only: [kind]}
