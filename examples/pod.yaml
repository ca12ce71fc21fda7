apiVersion: v1
kind: Pod
metadata:
  name: web
  labels:
    app: web
spec:
  nodeName: node-1  # Only a pod on a node holds its claims.
  terminationGracePeriodSeconds: 0  # No kubelet is there to end it.
  containers:
  - name: web
    image: nginx:1.29
    volumeMounts:
    - name: data
      mountPath: /data
  volumes:
  - name: data
    persistentVolumeClaim:
      claimName: data
