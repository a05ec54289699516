# Runs one upgrade from inside the cluster, as a service account with rights in its own namespace alone.
#
#   kubectl create configmap shop-manifests --from-file=shop.yaml
#   kubectl apply -f job.yaml
#   kubectl logs --follow job/upgrade-shop
apiVersion: v1
kind: ServiceAccount
metadata:
  name: refit
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: refit
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: admin
subjects:
  - kind: ServiceAccount
    name: refit
---
apiVersion: batch/v1
kind: Job
metadata:
  name: upgrade-shop
spec:
  # A second try would meet the same finding. Its log says what to change.
  backoffLimit: 0
  ttlSecondsAfterFinished: 86400
  template:
    spec:
      serviceAccountName: refit
      restartPolicy: Never
      containers:
        - name: refit
          image: registry.example.com/refit:0.1.0
          command: [refit, apply, shop, /release, --rollback-on-failure]
          volumeMounts:
            - name: release
              mountPath: /release
          securityContext:
            runAsNonRoot: true
            runAsUser: 65534
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
            seccompProfile:
              type: RuntimeDefault
      volumes:
        - name: release
          configMap:
            name: shop-manifests
