apiVersion: v1
kind: ConfigMap
metadata:
  name: nvcfbackend-self-managed
  finalizers: [nvca.nvcf.nvidia.io/operator-cleanup]
data:
  cluster-dto.yaml: |
    clusterId: {{ required "clusterID is required" .Values.clusterID | quote }}
    clusterGroupId: {{ .Values.clusterGroupID | quote }}
    clusterName: {{ .Values.clusterName | quote }}
    ncaID: {{ .Values.ncaID | quote }}
    nvcaVersion: {{ .Values.selfManaged.nvcaVersion | quote }}
