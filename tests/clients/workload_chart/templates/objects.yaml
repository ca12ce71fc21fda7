{{- range $name, $kind := dict "web" "Deployment" "db" "StatefulSet" "agent" "DaemonSet" }}
apiVersion: apps/v1
kind: {{ $kind }}
metadata: {name: {{ $name }}}
spec:
  {{- if ne $kind "DaemonSet" }}
  replicas: 2
  {{- end }}
  selector: {matchLabels: {app: {{ $name }}}}
  template:
    metadata: {labels: {app: {{ $name }}}}
    spec:
      containers: [{name: app, image: "app:{{ $.Values.version }}"}]
---
{{- end }}
apiVersion: v1
kind: Service
metadata: {name: web}
spec: {selector: {app: web}, ports: [{port: 80}]}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: migrate
  annotations: {helm.sh/hook: "pre-install,pre-upgrade", helm.sh/hook-delete-policy: "before-hook-creation,hook-succeeded"}
spec:
  template:
    {{- if .Values.breakMigration }}
    metadata: {annotations: {controlplane/simulate: fail}}
    {{- end }}
    spec:
      restartPolicy: Never
      containers: [{name: app, image: "app:{{ .Values.version }}"}]
