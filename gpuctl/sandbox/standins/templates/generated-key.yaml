{{- $name := printf "%s-key" .Release.Name }}
{{- $existing := lookup "v1" "Secret" .Release.Namespace $name }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ $name }}
data:
  key: {{ dig "data" "key" (randAlphaNum 32 | b64enc) $existing }}
