# Optional: serves a split's champion inside the cluster. List it under an overlay's `components`.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - champion.yaml
