{{- if .Values.gpuCluster.deployCR }}
apiVersion: nvidia.com/v1alpha1
kind: GPUCluster
metadata:
  name: gpu-cluster
spec: {}
{{- else }}
apiVersion: nvidia.com/v1
kind: ClusterPolicy
metadata:
  name: cluster-policy
  labels: {{- include "labels" . | nindent 4 }}
spec:
  {{- $driver := omit (deepCopy .Values.driver) "nvidiaDriverCRD" }}
  {{- $_ := set $driver "useNvidiaDriverCRD" .Values.driver.nvidiaDriverCRD.enabled }}
  {{- $_ := set $driver.manager "version" .Chart.Version }}
  {{- with $driver.upgradePolicy }}
  {{- $_ := set $driver "upgradePolicy" (set (omit . "gpuPodDeletion") "podDeletion" (.gpuPodDeletion | default dict)) }}
  {{- end }}
  driver: {{ toJson $driver }}
  toolkit: {enabled: {{ .Values.toolkit.enabled }}}
  mig:
    {{- with .Values.mig.strategy }}
    strategy: {{ . }}
    {{- end }}
  migManager: {config: {name: {{ .Values.migManager.config.name | quote }}}}
  devicePlugin: {config: {{ pick .Values.devicePlugin.config "name" "default" | toJson }}}
  daemonsets: {{ toJson .Values.daemonsets }}
  hostPaths:
    rootFS: {{ .Values.hostPaths.rootFS | quote }}
    {{- if semverCompare ">=26.7.0" .Chart.Version }}
    kubeletRootDir: /var/lib/kubelet
    {{- end }}
{{- end }}
