{{- with .Values.driver }}
{{- if and .enabled .nvidiaDriverCRD.enabled .nvidiaDriverCRD.deployDefaultCR }}
apiVersion: nvidia.com/v1alpha1
kind: NVIDIADriver
metadata:
  name: default
spec:
  driverType: gpu
  repository: {{ .repository }}
  image: {{ .image }}
  kernelModuleType: {{ .kernelModuleType }}
  usePrecompiled: {{ .usePrecompiled }}
  manager: {{ toJson (set (deepCopy .manager) "version" $.Chart.Version) }}
  {{- with .env }}
  env: {{ toJson . }}
  {{- end }}
  {{- if semverCompare ">=26.7.0" $.Chart.Version }}
  default: true
  version: {{ .version | quote }}
  {{- with .upgradePolicy }}
  upgradePolicy: {{ toJson (set (omit . "gpuPodDeletion") "podDeletion" (.gpuPodDeletion | default dict)) }}
  {{- end }}
  {{- else }}
  version: {{ .version }}
  {{- end }}
{{- end }}
{{- end }}
