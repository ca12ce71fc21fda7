apiVersion: v1
kind: Namespace
metadata: {name: shop, labels: {team: storefront}}
---
apiVersion: v1
kind: Namespace
metadata: {name: analytics, labels: {team: data}}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: web-settings, namespace: shop, labels: {app: web}}
data: {CURRENCY: EUR, LOG_LEVEL: info, FREE_SHIPPING_FROM: "50"}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: summer-sale, namespace: shop, labels: {app: web}}
data: {BANNER: A fifth off all sandals, DISCOUNT_PERCENT: "20"}
---
apiVersion: v1
kind: Secret
metadata: {name: payment-keys, namespace: shop, labels: {app: checkout}}
stringData: {account: shop-demo, key: not-a-real-key}
---
apiVersion: v1
kind: Service
metadata: {name: web, namespace: shop, labels: {app: web}}
spec:
  selector: {app: web}
  ports: [{name: http, port: 80, targetPort: 8080}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: shop, labels: {app: web}}
spec:
  replicas: 3
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
      - name: web
        image: example.com/shop/web:2.4.1
        ports: [{containerPort: 8080}]
        envFrom: [{configMapRef: {name: web-settings}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: checkout, namespace: shop, labels: {app: checkout}}
spec:
  replicas: 2
  selector: {matchLabels: {app: checkout}}
  template:
    metadata: {labels: {app: checkout}}
    spec:
      containers:
      - name: checkout
        image: example.com/shop/checkout:1.9.0
        envFrom: [{secretRef: {name: payment-keys}}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: web, namespace: shop}
spec: {minAvailable: 2, selector: {matchLabels: {app: web}}}
---
# It needs both of its pods, so it allows no disruption.
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: checkout, namespace: shop}
spec: {minAvailable: 2, selector: {matchLabels: {app: checkout}}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: report-data, namespace: analytics, labels: {app: reports}}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 20Gi}}}
---
apiVersion: v1
kind: Pod
metadata: {name: monthly-report, namespace: analytics, labels: {app: reports}}
spec:
  containers:
  - name: report
    image: example.com/data/reports:0.7.2
    volumeMounts: [{name: data, mountPath: /data}]
  volumes: [{name: data, persistentVolumeClaim: {claimName: report-data}}]
---
apiVersion: example.com/v1
kind: Database
metadata: {name: orders, namespace: shop, labels: {app: checkout}}
spec: {engine: postgres, replicas: 1, storageGb: 50, readers: [storefront, data], backup: {keepDays: 30}}
---
apiVersion: example.com/v1
kind: Database
metadata: {name: baskets, namespace: shop, labels: {app: web}}
spec: {engine: redis, storageGb: 2, backup: {enabled: false}}
---
apiVersion: example.com/v1
kind: Database
metadata: {name: warehouse, namespace: analytics, labels: {app: reports}}
spec: {engine: postgres, replicas: 2, storageGb: 500, readers: [data]}
---
apiVersion: example.com/v1
kind: Bucket
metadata: {name: product-pictures, namespace: shop, labels: {app: web}}
spec: {public: true}
