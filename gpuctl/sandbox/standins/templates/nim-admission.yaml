{{- with .Values.operator.admissionController }}
{{- if and .enabled (eq .tls.mode "cert-manager") }}
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: {{ $.Release.Name }}-serving-cert
spec:
  secretName: {{ $.Release.Name }}-webhook-server-cert
  dnsNames: [{{ $.Release.Name }}.{{ $.Release.Namespace }}.svc]
  issuerRef: {name: {{ dig "certManager" "issuerName" "selfsigned" .tls | quote }}}
{{- end }}
{{- end }}
