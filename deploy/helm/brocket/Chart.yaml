apiVersion: v2
name: brocket
description: A self-hosted agent harness, on your own Postgres, Qdrant and S3
type: application
version: 0.1.0
appVersion: 0.1.0
# From here on, a pod's own user namespace and an unmasked /proc need no feature gate. The sandboxes use both.
kubeVersion: ">=1.33.0-0"
