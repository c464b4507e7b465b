{{- $own := include "own" . | fromJson }}
{{- range $name, $hook := (.Files.Get "traits.json" | fromJson).hooks }}
{{- if or (not $hook.switch) (get $own $hook.switch) }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ $.Release.Name }}-{{ $name }}
  annotations:
    helm.sh/hook: {{ $hook.events | quote }}
    helm.sh/hook-weight: {{ $hook.weight | default 0 | quote }}
    helm.sh/hook-delete-policy: before-hook-creation
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: {{ include "image" $ | quote }}
          {{- with dig $name "env" list $own }}
          env: {{ toJson . }}
          {{- end }}
{{- end }}
{{- end }}
