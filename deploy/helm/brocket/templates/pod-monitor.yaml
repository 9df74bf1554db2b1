{{- if .Values.podMonitor.enabled }}
{{- $metadata := include "brocket.metadata" (list . "services") | fromYaml -}}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  {{- merge $metadata (pick .Values.podMonitor "labels") | toYaml | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "brocket.release" . | nindent 6 }}
    matchExpressions:
      - {key: app.kubernetes.io/component, operator: NotIn, values: [nginx]}
  podMetricsEndpoints:
    - port: http
      relabelings:
        # The jobs that deploy/prometheus/alerts.yml expects.
        - {sourceLabels: [__meta_kubernetes_pod_container_name], targetLabel: job, replacement: brocket-$1}
{{- end }}
