# The single-node overlay, and a server for one split's champion.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: mcm
resources:
  - ../single-node
components:
  - ../../serving
images:
  - {name: mcm, newName: registry.example.org/mcm} # yours, with `digest: sha256:…`
configMapGenerator:
  - name: champion
    literals: [SPLIT=phantoms_grouped] # a registered model has its split's name
