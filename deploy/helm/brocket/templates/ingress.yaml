{{- if .Values.ingress.enabled }}
{{- $it := list . "nginx" }}
{{- $host := (urlParse .Values.publicUrl).hostname }}
{{- /* Streams and uploads pass as they arrive, and the limits on size and silence are left to Brocket's own nginx. */}}
{{- $annotations := dict
  "nginx.ingress.kubernetes.io/proxy-buffering" "off"
  "nginx.ingress.kubernetes.io/proxy-request-buffering" "off"
  "nginx.ingress.kubernetes.io/proxy-body-size" "0"
  "nginx.ingress.kubernetes.io/proxy-read-timeout" "3600" -}}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "brocket.metadata" $it | nindent 2 }}
  annotations:
    {{- mergeOverwrite $annotations .Values.ingress.annotations | toYaml | nindent 4 }}
spec:
  {{- with .Values.ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- with .Values.ingress.tlsSecret }}
  tls:
    - {hosts: [{{ quote $host }}], secretName: {{ quote . }}}
  {{- end }}
  rules:
    - host: {{ quote $host }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service:
                name: {{ include "brocket.name" $it }}
                port: {name: http}
{{- end }}
