apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: mcm
resources:
  - namespace.yaml
  - mlflow.yaml
  - postgres.yaml
  - s3.yaml
configMapGenerator:
  - name: mlflow
    envs: [mlflow.env]
  - name: mlflow-login
    files: [login.ini]
