{{- $it := list . "nginx" -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "brocket.metadata" $it | nindent 2 }}
spec:
  replicas: {{ .Values.nginx.replicas }}
  selector:
    matchLabels:
      {{- include "brocket.selector" $it | nindent 6 }}
  template:
    metadata:
      {{- include "brocket.podMetadata" $it | nindent 6 }}
    spec:
      {{- include "brocket.pod" $it | nindent 6 }}
      containers:
        - {{ include "brocket.container" $it | indent 10 | trim }}
          env:
            {{- include "brocket.upstreams" . | nindent 12 }}
            {{- with .Values.nginx.env }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
          # Its own /health is the gateway's, whose outage must not restart it.
          {{- range $probe, $failures := dict "startup" 24 "liveness" 6 "readiness" 3 }}
          {{ $probe }}Probe:
            exec:
              command: [curl, -fsS, --noproxy, "*", "http://127.0.0.1:8080/"]
            periodSeconds: 5
            timeoutSeconds: 4
            failureThreshold: {{ $failures }}
          {{- end }}
      volumes:
        - {name: tmp, emptyDir: {}}
