# Small requests and volumes, for k3s, kind or one workstation.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: mcm
resources:
  - ../../base
images:
  - {name: mcm, newName: registry.example.org/mcm} # yours, with `digest: sha256:…`
configMapGenerator:
  - name: mlflow
    behavior: merge
    literals: [MLFLOW_WORKERS=1]
patches:
  - target: {kind: Deployment, name: mlflow}
    patch: |
      - op: replace
        path: /spec/template/spec/containers/0/resources/requests
        value: {cpu: 100m, memory: 1Gi}
  - target: {kind: StatefulSet}
    patch: |
      - op: replace
        path: /spec/template/spec/containers/0/resources/requests
        value: {cpu: 50m, memory: 256Mi}
      - op: replace
        path: /spec/volumeClaimTemplates/0/spec/resources/requests/storage
        value: 20Gi
