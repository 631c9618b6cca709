#!/usr/bin/env bash
# Puts the programs that `pytest -m cluster` needs into .tools/bin. Running it again is quick.
set -euo pipefail

root="$(cd "$(dirname "$0")/../.." && pwd)"
tools="$root/.tools"
mkdir -p "$tools/bin"
export PATH="$tools/bin:$PATH:/usr/sbin"

fail() { echo "error: $*" >&2; exit 1; }
missing() { for program in "$@"; do command -v "$program" >/dev/null || echo "$program"; done; }
retry() { "$@" || { sleep 5; "$@"; } || { sleep 20; "$@"; }; }

[ "$(uname -s)" = Linux ] && [ "$(id -u)" = 0 ] ||
  fail "the cluster tests build and run containers, which needs root on Linux."

mapfile -t absent < <(missing podman buildah runc debootstrap)
compgen -G '/usr/lib/postgresql/*/bin/initdb' >/dev/null || absent+=(postgresql)
if [ ${#absent[@]} -gt 0 ]; then
  command -v apt-get >/dev/null || fail "install these Debian packages: ${absent[*]}"
  export DEBIAN_FRONTEND=noninteractive
  retry apt-get update -qq
  retry apt-get install -qq -y -o DPkg::Lock::Timeout=120 --no-install-recommends "${absent[@]}"
fi
postgres="$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -1)"
ln -sf "$postgres/initdb" "$postgres/postgres" "$tools/bin/"

programs=(minio etcd kube-apiserver kube-scheduler kubectl)
mapfile -t absent < <(cd "$tools/bin" && for p in "${programs[@]}"; do [ -x "$p" ] || echo "$p"; done)
if [ ${#absent[@]} -gt 0 ]; then
  command -v micromamba >/dev/null ||
    fail "install micromamba, or put these programs in $tools/bin: ${absent[*]}"
  rm -rf "$tools/conda"
  retry micromamba create -q -y -p "$tools/conda" --override-channels -c conda-forge \
    kubernetes-server kubernetes-client etcd minio-server
  for program in "${programs[@]}"; do ln -sf "../conda/bin/$program" "$tools/bin/"; done
fi

# The tests' base image, so that they need no image registry.
python="$(cat "$root/.python-version")"
if [ ! -f "$tools/base-$python.tar" ]; then
  command -v micromamba >/dev/null || fail "install micromamba, for the base image's Python."
  bootstrap() {
    rm -rf "$tools/rootfs"
    debootstrap --variant=minbase --include=ca-certificates \
      bookworm "$tools/rootfs" >"$tools/debootstrap.log"
  }
  retry bootstrap
  # Debian's own Python is too old. The official image has its Python in /usr/local too.
  rm -rf "$tools/rootfs/usr/local"
  retry micromamba create -q -y -p "$tools/rootfs/usr/local" --relocate-prefix /usr/local \
    --override-channels -c conda-forge "python=$python"
  tar -C "$tools/rootfs" --exclude='./var/cache/apt/archives/*.deb' -cf "$tools/base.partial" .
  mv "$tools/base.partial" "$tools/base-$python.tar"
  rm -rf "$tools/rootfs"
fi
