{{- range $component := list "nginx" "gateway" "agent-runtime" "sandbox-manager" }}
{{- $it := list $ $component }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "brocket.metadata" $it | nindent 2 }}
spec:
  # Not minAvailable, under which a single replica would keep its node from ever being drained.
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "brocket.selector" $it | nindent 6 }}
{{- end }}
