{{- define "own" }}{{ index .Values "OWN_KEY" | default dict | toJson }}{{ end }}

{{- define "labels" -}}
app.kubernetes.io/name: {{ .Chart.Name | trimPrefix "helm-nvcf-" }}
app.kubernetes.io/instance: {{ .Release.Name }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
helm.sh/chart: {{ .Chart.Name }}-{{ .Chart.Version }}
{{- end }}

{{- define "at" }}
{{- $found := index . 0 }}
{{- range splitList "." (index . 1 | default "") }}{{ $found = get ($found | default dict) . }}{{ end }}
{{- $found }}
{{- end }}

{{- define "image" }}
{{- $own := include "own" . | fromJson }}
{{- if kindIs "string" $own.image }}
{{- printf "%s/%s:%s" $own.repository $own.image .Chart.AppVersion }}
{{- else }}
{{- $image := $own.image | default dict }}
{{- $path := list $image.registry ($image.repository | default .Chart.Name) | compact | join "/" }}
{{- printf "%s:%s" $path ($image.tag | default .Chart.AppVersion) }}
{{- end }}
{{- end }}
