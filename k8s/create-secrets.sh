#!/usr/bin/env bash
# Usage: k8s/create-secrets.sh PIPELINE_NAMESPACE...
# Makes random passwords in the namespace mcm, keeping any that exist. Then gives each namespace in
# which pipelines run the two secrets that its pods read, and access through the network policies.
set -euo pipefail

random() { head -c "${1:-20}" /dev/urandom | od -An -tx1 | tr -d ' \n'; }

# Values go through standard input, so that no process list shows them.
create() {
  if [ -z "$(kubectl -n mcm get secret "$1" --ignore-not-found -o name)" ]; then
    printf '%s\n' "${@:2}" | kubectl -n mcm create secret generic "$1" --from-env-file=/dev/stdin
  fi
}

kubectl apply -n mcm -f "$(dirname "$0")/base/namespace.yaml"
create mcm-postgres "password=$(random)"
create mcm-s3 "AWS_ACCESS_KEY_ID=$(random 10)" "AWS_SECRET_ACCESS_KEY=$(random)"
create mcm-mlflow MLFLOW_TRACKING_USERNAME=admin "MLFLOW_TRACKING_PASSWORD=$(random)"
create mcm-mlflow-server "secret-key=$(random)"

for namespace in "$@"; do
  kubectl label --overwrite namespace "$namespace" mcm-client=true
  for secret in mcm-s3 mcm-mlflow; do
    data="$(kubectl -n mcm get secret "$secret" -o jsonpath='{.data}')"
    printf '{"apiVersion":"v1","kind":"Secret","metadata":{"name":"%s"},"data":%s}' "$secret" "$data" |
      kubectl -n "$namespace" apply --server-side -f -
  done
done
