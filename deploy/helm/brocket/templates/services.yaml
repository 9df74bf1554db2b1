{{- range $component := list "nginx" "gateway" "agent-runtime" "sandbox-manager" }}
{{- $it := list $ $component }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "brocket.metadata" $it | nindent 2 }}
spec:
  {{- if eq $component "nginx" }}
  type: {{ $.Values.nginx.serviceType }}
  {{- else if eq $component "sandbox-manager" }}
  clusterIP: None
  # A manager that is only slow to answer a probe keeps its name, and so its threads.
  publishNotReadyAddresses: true
  {{- end }}
  selector:
    {{- include "brocket.selector" $it | nindent 4 }}
  ports:
    - {name: http, port: {{ include "brocket.port" $it }}, targetPort: http}
{{- end }}
