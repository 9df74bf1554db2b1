{{- with .Values.autoscaling }}
{{- if .enabled }}
{{- $it := list $ "agent-runtime" }}
{{- if gt (int .minReplicas) (int .maxReplicas) }}
{{- fail "autoscaling.minReplicas is above autoscaling.maxReplicas." }}
{{- end }}
{{- $pods := printf "{namespace=%q,pod=~\"%s-[a-z0-9]+(-[a-z0-9]+)?\"}" $.Release.Namespace (include "brocket.name" $it) -}}
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  {{- include "brocket.metadata" $it | nindent 2 }}
spec:
  scaleTargetRef:
    name: {{ include "brocket.name" $it }}
  minReplicaCount: {{ .minReplicas }}
  maxReplicaCount: {{ .maxReplicas }}
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        # A runtime that leaves hands its runs over, and their half-written replies are paid for again.
        scaleDown:
          stabilizationWindowSeconds: 600
          policies:
            - {type: Pods, value: 1, periodSeconds: 120}
  triggers:
    - type: prometheus
      metricType: AverageValue
      metadata:
        serverAddress: {{ required "Set autoscaling.prometheusUrl to a Prometheus that scrapes the runtimes." .prometheusUrl | quote }}
        # Every replica reports the whole queue. By the queue alone, the replicas that had emptied it would be removed.
        query: {{ printf "max(brocket_run_queue_depth%s) + sum(brocket_runs_active%s)" $pods $pods | quote }}
        threshold: {{ int .runsPerReplica | quote }}
        # No data, or the NaN of a database that is away, is then an error that keeps the replicas, and not a load of 0.
        ignoreNullValues: "false"
        {{- with .authentication }}
        authModes: {{ quote .authModes }}
      authenticationRef:
        name: {{ quote .name }}
        {{- end }}
{{- end }}
{{- end }}
