apiVersion: v1
kind: Secret
metadata:
  name: {{ .Release.Name }}-unseal
  annotations:
    helm.sh/hook: pre-install
    # Like the real one, it outlives an uninstall and then fails the next install.
    helm.sh/hook-delete-policy: hook-failed
data: {}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-scripts
  annotations:
    helm.sh/hook: post-install,post-upgrade
    helm.sh/hook-weight: "-6"
    # And this one outlives a failed Job, and then fails the next update.
    helm.sh/hook-delete-policy: hook-succeeded
