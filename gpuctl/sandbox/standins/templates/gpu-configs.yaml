{{- range list .Values.devicePlugin.config .Values.migManager.config }}
{{- if .create }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .name }}
data: {{ toJson .data }}
{{- end }}
{{- end }}
