{{- $own := include "own" . | fromJson }}
{{- $traits := .Files.Get "traits.json" | fromJson }}
{{- $public := omit $own "dbUser" "serviceRolePassword" "migrations" "accountBootstrap" }}
{{- $name := $traits.workload | default .Release.Name }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}
  labels: {{- include "labels" . | nindent 4 }}
data:
  settings.yaml: {{ toYaml $public | quote }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  labels: {{- include "labels" . | nindent 4 }}
spec:
  selector: {app: {{ $name }}}
  ports: [{name: http, port: 8080, targetPort: http}]
---
apiVersion: apps/v1
kind: {{ if $traits.stateful }}StatefulSet{{ else }}Deployment{{ end }}
metadata:
  name: {{ $name }}
  labels: {{- include "labels" . | nindent 4 }}
spec:
  replicas: {{ $own.replicas | default $own.replicaCount | default $traits.replicas | default 1 }}
  selector:
    matchLabels: {app: {{ $name }}}
  {{- with $traits.stateful }}
  serviceName: {{ $name }}
  podManagementPolicy: Parallel
  updateStrategy: {type: {{ .strategy }}}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        {{- with include "at" (list $own .class) }}
        storageClassName: {{ . | quote }}
        {{- end }}
        resources:
          requests: {storage: {{ include "at" (list $own .size) | default "1Gi" | quote }}}
  {{- end }}
  template:
    metadata:
      labels:
        app: {{ $name }}
        {{- include "labels" . | nindent 8 }}
      {{- if not $traits.ignoresConfig }}
      annotations:
        checksum/settings: {{ omit $own "jwtPluginLifecycle" "upgradeCRD" | toJson | sha256sum }}
      {{- end }}
    spec:
      volumes: [{name: settings, configMap: {name: {{ $name }}}}]
      {{- with $own.nodeSelector }}
      nodeSelector: {{ toJson . }}
      {{- end }}
      containers:
        - name: main
          image: {{ include "image" . | quote }}
          ports: [{name: http, containerPort: 8080}]
          {{- with $own.resources }}
          resources: {{ toJson . }}
          {{- end }}
