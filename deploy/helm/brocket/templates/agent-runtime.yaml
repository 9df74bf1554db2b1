{{- $it := list . "agent-runtime" -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "brocket.metadata" $it | nindent 2 }}
spec:
  {{- if not .Values.autoscaling.enabled }}
  replicas: {{ .Values.runtime.replicas }}
  {{- end }}
  selector:
    matchLabels:
      {{- include "brocket.selector" $it | nindent 6 }}
  template:
    metadata:
      {{- include "brocket.podMetadata" $it | nindent 6 }}
    spec:
      {{- include "brocket.pod" $it | nindent 6 }}
      containers:
        - {{ include "brocket.service" $it | indent 10 | trim }}
          env:
            {{- include "brocket.env" $it | nindent 12 }}
      volumes:
        {{- include "brocket.volumes" . | nindent 8 }}
        - {name: data, emptyDir: {}}
