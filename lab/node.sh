# shellcheck shell=bash disable=SC2154 # lab/cluster sets the variables.
# All that pods need: the controllers, the node and the image registry. Runs in the cluster's folder.

create_pod_network() {
  [ -z "$(ip route show default)" ] || fail "pods need a private network namespace, and this one has a route out"
  ip link add cni0 type bridge
  ip addr add "$node_ip/24" dev cni0
  ip link set cni0 up
  ip route add 10.96.0.0/16 dev cni0
}

# The kubelet insists on these machine-wide settings; it is shown private copies so that it changes none.
mask_kernel_settings() {
  local setting
  for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
    kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
    [ -e "/proc/sys/${setting%=*}" ] || continue
    echo "${setting#*=}" >"/run/${setting//\//.}"
    mount --bind "/run/${setting//\//.}" "/proc/sys/${setting%=*}"
  done
}

write_node_settings() {
  mkdir -p cni
  cat >cni/lab.conflist <<END
{"cniVersion": "0.4.0", "name": "lab", "plugins": [{"type": "bridge", "bridge": "cni0", "isDefaultGateway": true,
  "hairpinMode": true, "ipam": {"type": "host-local", "subnet": "10.77.0.0/24", "dataDir": "/run/ipam"}}]}
END
  cat >registry.yaml <<END
{version: 0.1, storage: {filesystem: {rootdirectory: $dir/registry}, delete: {enabled: true}}, http: {addr: "127.0.0.1:5000"}}
END
  cat >containerd.toml <<END
version = 2
root = "$dir/containerd"
[plugins."io.containerd.grpc.v1.cri"]
  sandbox_image = "localhost:5000/pause:lab"
  disable_cgroup = true
  disable_apparmor = true
  restrict_oom_score_adj = true
  cni = { bin_dir = "/usr/lib/cni", conf_dir = "$dir/cni" }
END
  cat >kubelet.yaml <<END
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
authentication: {x509: {clientCAFile: $dir/ca.crt}}
cgroupsPerQOS: false
enforceNodeAllocatable: []
evictionHard: {nodefs.available: 0%, imagefs.available: 0%}
imageGCHighThresholdPercent: 100
failSwapOn: false
oomScoreAdj: 0
resolvConf: ""
END
}

start_node() {
  mount -t tmpfs none /run
  mount -t tmpfs none /var/log
  mount -t tmpfs none /var/lib
  mount --make-rshared /
  mask_kernel_settings
  write_node_settings
  start registry docker-registry serve registry.yaml
  start containerd containerd --config containerd.toml
  start controllers kube-controller-manager --kubeconfig="$KUBECONFIG" --leader-elect=false --secure-port=0 \
    --service-account-private-key-file=accounts.key --root-ca-file=ca.crt --kube-api-qps=200 --kube-api-burst=400
  start scheduler kube-scheduler --kubeconfig="$KUBECONFIG" --leader-elect=false --secure-port=0
  await "the registry" curl -sf --noproxy "*" http://127.0.0.1:5000/v2/
  push_images pause:lab
  start kubelet kubelet --config=kubelet.yaml --kubeconfig="$KUBECONFIG" --node-ip="$node_ip" --hostname-override=lab \
    --container-runtime-endpoint=unix:///run/containerd/containerd.sock
  start proxy kube-proxy --kubeconfig="$KUBECONFIG" --hostname-override=lab --conntrack-max-per-core=0 --oom-score-adj=0
  await "the node" kubectl wait --for=condition=Ready node/lab --timeout=1s
  await "the default service account" kubectl get serviceaccount default
}

build_image() {
  local applet
  mkdir -p "$dir"/image/{root/bin,root/tmp,archive}
  cd "$dir/image" || exit
  cp /bin/busybox root/bin/
  for applet in $(busybox --list | grep -vx busybox); do ln -s busybox "root/bin/$applet"; done
  tar -C root -cf archive/layer.tar .
  jq -n --arg layer "sha256:$(sha256sum archive/layer.tar | cut -c1-64)" --arg arch "$(dpkg --print-architecture)" \
    '{architecture: $arch, os: "linux", rootfs: {type: "layers", diff_ids: [$layer]},
      config: {Env: ["PATH=/bin"], Cmd: ["sh", "-c", "trap exit TERM INT; sleep 999999 & wait"]}}' >archive/config.json
  echo '[{"Config": "config.json", "Layers": ["layer.tar"]}]' >archive/manifest.json
  tar -C archive -cf busybox.tar manifest.json config.json layer.tar
}

push_images() {
  local reference
  [ -f "$dir/image/busybox.tar" ] || (build_image)
  for reference in "$@"; do
    skopeo copy -q --tmpdir "$dir/image" --dest-tls-verify=false \
      "docker-archive:$dir/image/busybox.tar" "docker://localhost:5000/$reference"
  done
}

# Cgroups belong to the machine, and outlive the containers that a killed runtime leaves.
remove_container_cgroups() {
  local container
  for container in "$dir"/containerd/io.containerd.runtime.v2.task/k8s.io/*/; do
    [ ! -d "$container" ] || find /sys/fs/cgroup -depth -type d -name "$(basename "$container")" -exec rmdir {} + || true
  done
}
