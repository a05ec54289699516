# shellcheck shell=bash
# Where the programs of the test cluster are found. Those already on PATH come first.

export LAB_TOOLS=${LAB_TOOLS:-$HOME/.cache}
export PATH=$PATH:/usr/sbin:/sbin:$LAB_TOOLS/kube-lab/bin:$LAB_TOOLS/ruff/bin

# shellcheck disable=SC2034 # Read by the scripts that source this one.
{
  api_programs=(etcd kube-apiserver kubectl openssl curl)
  node_programs=(kube-controller-manager kube-scheduler kubelet kube-proxy containerd runc docker-registry skopeo
    busybox iptables ip jq)
}

missing_programs() {
  local program
  for program in "$@"; do
    command -v "$program" >/dev/null || echo "$program"
  done
}

require_programs() {
  local missing
  missing=$(missing_programs "$@" | xargs)
  if [ -n "$missing" ]; then
    echo "missing programs: $missing; run scripts/setup" >&2
    exit 1
  fi
}

# Prints the path of Helm of one minor version, such as 3.19.
find_helm() {
  local version=$1 candidate
  for candidate in "$LAB_TOOLS/helm${version%%.*}/bin/helm" $(type -aP helm); do
    if [[ $("$candidate" version --short 2>/dev/null) == "v$version."* ]]; then
      echo "$candidate"
      return
    fi
  done
  return 1
}

# Its folder stays off PATH, because it has a Helm of its own.
find_helmfile() {
  PATH=$PATH:$LAB_TOOLS/helmfile/bin type -P helmfile
}
