# docs/kubernetes.md is the manual.

# Required: the address that people open, such as https://brocket.example.com.
publicUrl: ""

# Required: a Secret with the keys BROCKET_SECRET and BROCKET_DATABASE_URL, and with `storage` also AWS_ACCESS_KEY_ID and
# AWS_SECRET_ACCESS_KEY. It may have BROCKET_ADMIN_TOKEN and BROCKET_QDRANT_API_KEY.
existingSecret: ""

# Required: each with its tag or digest.
images:
  nginx: ""
  server: ""
  manager: ""
imagePullPolicy: IfNotPresent
imagePullSecrets: []

# Its gRPC address, such as http://qdrant.data.svc:6334. Without one, the gateway scans the vectors itself.
qdrant:
  url: ""

# Required for more than one manager.
storage:
  # s3://BUCKET/PREFIX
  url: ""
  region: us-east-1
  # For any server but Amazon's.
  endpoint: ""

# The texts of config.yaml and extensions_config.json, for --set-file. They go into a ConfigMap, so write each key as
# $NAME and give it to the gateway with `gateway.envFrom`.
config: ""
extensionsConfig: ""

# For the three services, such as BROCKET_LOG or OTEL_EXPORTER_OTLP_ENDPOINT.
env: []

clusterDomain: cluster.local

# Each of the next four also takes env, envFrom, podAnnotations, nodeSelector, tolerations and affinity.
nginx:
  replicas: 2
  serviceType: ClusterIP
  resources:
    requests: {cpu: 50m, memory: 64Mi}
    limits: {memory: 512Mi}

gateway:
  replicas: 1
  resources:
    requests: {cpu: 250m, memory: 512Mi}
    limits: {memory: 2Gi}

runtime:
  # Unless `autoscaling` is on.
  replicas: 2
  resources:
    requests: {cpu: 250m, memory: 256Mi}
    limits: {memory: 2Gi}

manager:
  replicas: 1
  # Its sandboxes are inside its container, and count towards these.
  resources:
    requests: {cpu: "1", memory: 4Gi}
    limits: {memory: 8Gi}
  volume:
    size: 50Gi
    storageClass: ""
  # A container runtime's default profiles refuse bubblewrap's namespaces and mounts. A Localhost one may allow them.
  seccompProfile: {type: Unconfined}
  appArmorProfile: {type: Unconfined}

# For the host in `publicUrl`.
ingress:
  enabled: false
  className: ""
  tlsSecret: ""
  annotations: {}

# For the Prometheus operator. The pods also have the prometheus.io annotations.
podMonitor:
  enabled: false
  labels: {}

# Of the runtimes. It needs KEDA, and a Prometheus that scrapes them.
autoscaling:
  enabled: false
  prometheusUrl: ""
  # The name of a TriggerAuthentication, and its authModes, if that Prometheus wants a login.
  authentication: {}
  minReplicas: 2
  maxReplicas: 6
  # Waiting and running together. Keep it at or below runtime.max_concurrent_runs in config.yaml.
  runsPerReplica: 500

# Each list but `internal` and `extraEgress` holds the peers of a NetworkPolicy: selectors, or an ipBlock.
networkPolicy:
  enabled: true
  # Required.
  postgres: {to: [], port: 5432}
  # Needed unless they have public addresses.
  qdrant: {to: [], port: 6334}
  storage: {to: [], port: 443}
  dns:
    - namespaceSelector:
        matchLabels: {kubernetes.io/metadata.name: kube-system}
      podSelector:
        matchLabels: {k8s-app: kube-dns}
  # Who may reach nginx. Empty means anyone.
  clients: []
  # The pods that may reach the services' ports, for /metrics. No ipBlock, and each must select pods by a label.
  scrapers: []
  # Public IPv4 ranges that are yours, and that no pod may reach as a part of the internet.
  internal: []
  # Whole egress rules, as for a model, an MCP server or a collector at a private address.
  extraEgress:
    gateway: []
    runtime: []
    manager: []
