{{- $own := include "own" . | fromJson }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ .Release.Name }}-passwords
data:
  {{- range $key, $value := pick $own "dbUser" "serviceRolePassword" "accountBootstrap" }}
  {{ $key }}: {{ toJson $value | b64enc }}
  {{- end }}
