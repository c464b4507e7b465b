{{- $own := include "own" . | fromJson }}
{{- $service := (.Files.Get "traits.json" | fromJson).route }}
{{- if $own.gateway.enabled }}
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: {{ .Release.Name }}
  namespace: {{ $own.gateway.namespace | quote }}
spec:
  parentRefs: [{name: {{ $own.gateway.name | quote }}}]
  hostnames: [{{ printf "%s.%s" $service $own.domain | quote }}]
{{- end }}
