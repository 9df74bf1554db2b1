# On top of least.yaml, everything that is optional.
imagePullSecrets: [{name: registry}]
qdrant: {url: "http://qdrant.data.svc:6334"}
storage: {url: "s3://files/brocket", endpoint: "http://s3.data.svc:8333"}
config: |
  models:
    - {name: "modèle", api_key: $MODEL_KEY}
  uploads: {max_file_size: 524288000}
extensionsConfig: '{"mcpServers": {}}'
env: [{name: BROCKET_LOG_FORMAT, value: json}]
clusterDomain: example.internal
nginx:
  env: [{name: BROCKET_RATE_LIMIT, value: "1000"}]
gateway:
  replicas: 2
  envFrom: [{secretRef: {name: model-keys}}]
runtime:
  podAnnotations: {team: agents}
manager:
  replicas: 3
  env: [{name: BROCKET_EGRESS, value: none}]
  volume: {storageClass: fast}
  seccompProfile: {type: Localhost, localhostProfile: bubblewrap.json}
  nodeSelector: {pool: sandboxes}
  tolerations: [{key: sandboxes, operator: Exists}]
ingress: {enabled: true, className: nginx, tlsSecret: brocket-tls, annotations: {team: agents}}
podMonitor: {enabled: true, labels: {release: prometheus}}
autoscaling:
  enabled: true
  prometheusUrl: http://prometheus.monitoring.svc:9090
  authentication: {name: prometheus, authModes: bearer}
networkPolicy:
  qdrant:
    to: [{namespaceSelector: {}, podSelector: {matchLabels: {app: qdrant}}}]
  storage:
    to: [{namespaceSelector: {}, podSelector: {matchLabels: {app: s3}}}]
    port: 8333
  clients: [{namespaceSelector: {}, podSelector: {matchLabels: {app: ingress}}}]
  scrapers: [{namespaceSelector: {}, podSelector: {matchLabels: {app: prometheus}}}]
  internal: [198.51.100.0/24]
  extraEgress:
    runtime:
      - {to: [{ipBlock: {cidr: 10.0.0.9/32}}], ports: [{port: 11434}]}
