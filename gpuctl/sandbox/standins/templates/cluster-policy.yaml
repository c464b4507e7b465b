apiVersion: nvidia.com/v1
kind: ClusterPolicy
metadata:
  name: cluster-policy
  labels: {{- include "labels" . | nindent 4 }}
spec:
  {{- $driver := deepCopy .Values.driver }}
  {{- $_ := set $driver.manager "version" .Chart.Version }}
  {{- with $driver.upgradePolicy }}
  {{- $_ := set $driver "upgradePolicy" (set (omit . "gpuPodDeletion") "podDeletion" (.gpuPodDeletion | default dict)) }}
  {{- end }}
  driver: {{ toJson $driver }}
  toolkit: {enabled: {{ .Values.toolkit.enabled }}}
  daemonsets: {{ toJson .Values.daemonsets }}
  hostPaths:
    rootFS: {{ .Values.hostPaths.rootFS | quote }}
    {{- if semverCompare ">=26.7.0" .Chart.Version }}
    kubeletRootDir: /var/lib/kubelet
    {{- end }}
