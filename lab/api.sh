# shellcheck shell=bash disable=SC2154 # lab/cluster sets the variables.
# The credentials, etcd and the API server. Runs in the cluster's folder.

issue_certificate() {
  local name=$1 subject=$2 extension=$3
  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 30 -CA ca.crt -CAkey ca.key \
    -keyout "$name.key" -out "$name.crt" -subj "$subject" -addext basicConstraints=CA:FALSE -addext "$extension"
}

write_credentials() {
  local port=$1
  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 30 \
    -keyout ca.key -out ca.crt -subj /CN=lab-ca -addext keyUsage=keyCertSign
  issue_certificate server /CN=kube-apiserver "subjectAltName=IP:127.0.0.1,IP:$node_ip,IP:10.96.0.1,DNS:localhost"
  issue_certificate admin /O=system:masters/CN=admin extendedKeyUsage=clientAuth
  openssl ecparam -name prime256v1 -genkey -noout -out accounts.key
  cat >kubeconfig <<END
apiVersion: v1
kind: Config
current-context: lab
contexts:
  - name: lab
    context: {cluster: lab, user: admin}
clusters:
  - name: lab
    cluster:
      server: https://127.0.0.1:$port
      certificate-authority-data: $(base64 -w0 ca.crt)
users:
  - name: admin
    user:
      client-certificate-data: $(base64 -w0 admin.crt)
      client-key-data: $(base64 -w0 admin.key)
END
  chmod 600 kubeconfig
}

write_audit_policy() {
  cat >audit <<END
apiVersion: audit.k8s.io/v1
kind: Policy
rules:
  - {level: Metadata, verbs: [create, update, patch, delete, deletecollection]}
END
}

# Below the range that the kernel hands out by itself, and below the node ports.
free_port() {
  local port
  while port=$((20000 + SRANDOM % 10000)) && grep -qs "$(printf ':%04X ' "$port")" /proc/net/tcp{,6}; do :; done
  echo "$port"
}

api_is_ready() {
  curl -sf --noproxy '*' --cacert ca.crt --cert admin.crt --key admin.key "https://127.0.0.1:$(<port)/readyz"
}

# Runs a program, and kills it and starts it again whenever the pipe `restart` is written to.
supervise() {
  mkfifo restart restarted
  while :; do
    "$@" &
    read -r <restart
    kill -KILL $! || true
    wait $! || true
    echo >restarted
  done
}

restart_api() {
  cd "$dir" || exit
  echo >restart
  read -r <restarted
  await "the API server" api_is_ready
}

start_api() {
  local port=6443 options=(--advertise-address="$node_ip")
  if [ ! -f pods ]; then
    port=$(free_port)
    # With no kube-proxy a Service address leads nowhere, or to a stranger: route by endpoints instead.
    options=(--bind-address=127.0.0.1 --advertise-address=127.0.0.1 --endpoint-reconciler-type=none
      --enable-aggregator-routing)
  fi
  if [ -f audit ]; then
    write_audit_policy
    options+=(--audit-policy-file=audit --audit-log-path=log/audit.log --audit-log-maxsize=4000)
  fi
  echo "$port" >port
  write_credentials "$port"
  # etcd asks for no credentials, so it listens only on sockets in this private folder.
  start etcd etcd --data-dir etcd --unsafe-no-fsync --quota-backend-bytes 4000000000 \
    --listen-client-urls unix://client:0 --advertise-client-urls unix://client:0 --listen-peer-urls unix://peer:0
  await etcd test -S client:0
  start apiserver supervise kube-apiserver --etcd-servers="unix://$dir/client:0" --secure-port="$port" "${options[@]}" \
    --tls-cert-file=server.crt --tls-private-key-file=server.key --client-ca-file=ca.crt \
    --service-account-issuer=https://kubernetes.default.svc --service-account-key-file=accounts.key \
    --service-account-signing-key-file=accounts.key --service-cluster-ip-range=10.96.0.0/16 \
    --authorization-mode=RBAC --allow-privileged --kubelet-preferred-address-types=InternalIP \
    --kubelet-client-certificate=admin.crt --kubelet-client-key=admin.key
  await "the API server" api_is_ready
}
