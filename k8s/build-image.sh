#!/usr/bin/env bash
# Usage: k8s/build-image.sh REPOSITORY [BUILD OPTION...]
# Builds and pushes the image, and prints the immutable name that `mcm submit` asks for.
# ENGINE is docker (the default) or podman.
set -euo pipefail

repository="${1:?give a repository, such as registry.example.org/mcm}"
engine="${ENGINE:-docker}"
cd "$(dirname "$0")/.."
tag="$repository:$(sed -n 's/^__version__ = "\(.*\)"/\1/p' mcm/__init__.py)"

"$engine" build --tag "$tag" "${@:2}" . >&2
if [ "$engine" = podman ]; then
  # Pushing compresses the layers, so podman's local digest is not the registry's.
  file="$(mktemp)"
  podman push --digestfile "$file" "$tag" >&2
  digest="$(cat "$file")"
  rm "$file"
else
  digest="$(docker push "$tag" | tee /dev/stderr | sed -n 's/.*digest: \(sha256:[0-9a-f]*\).*/\1/p')"
fi
echo "$tag@${digest:?the registry gave no digest}"
