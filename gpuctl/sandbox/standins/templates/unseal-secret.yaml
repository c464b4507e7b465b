apiVersion: v1
kind: Secret
metadata:
  name: {{ .Release.Name }}-unseal
  annotations:
    helm.sh/hook: pre-install
    # Like the real one, it outlives an uninstall and then fails the next install.
    helm.sh/hook-delete-policy: hook-failed
data: {}
