apiVersion: nvidia.com/v1
kind: ClusterPolicy
metadata:
  name: cluster-policy
  labels: {{- include "labels" . | nindent 4 }}
spec:
  driver: {{ toJson .Values.driver }}
  {{- if semverCompare ">=26.7.0" .Chart.Version }}
  hostPaths: {kubeletRootDir: /var/lib/kubelet}
  {{- end }}
