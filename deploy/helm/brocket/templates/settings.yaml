apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "brocket.metadata" (list . "settings") | nindent 2 }}
{{- if or .Values.config .Values.extensionsConfig }}
data:
  {{- with .Values.config }}
  config.yaml: {{ quote . }}
  {{- end }}
  {{- with .Values.extensionsConfig }}
  extensions_config.json: {{ quote . }}
  {{- end }}
{{- end }}
