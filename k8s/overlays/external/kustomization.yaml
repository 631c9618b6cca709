# MLflow alone, on a PostgreSQL database and an S3 store that you already have.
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
    literals:
      - PGHOST=postgres.example.org
      - PGSSLMODE=require
      - MLFLOW_S3_ENDPOINT_URL=https://s3.example.org
      - MLFLOW_ARTIFACTS_DESTINATION=s3://mlflow
patches:
  - target: {name: postgres|s3}
    patch: |
      $patch: delete
      apiVersion: v1
      kind: Any
      metadata: {name: any}
