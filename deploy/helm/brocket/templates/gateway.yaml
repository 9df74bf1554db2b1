{{- $it := list . "gateway" -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "brocket.metadata" $it | nindent 2 }}
spec:
  replicas: {{ .Values.gateway.replicas }}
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
            - name: BROCKET_PUBLIC_URL
              value: {{ required "Set publicUrl to the address that people open, such as https://brocket.example.com." .Values.publicUrl | quote }}
            {{- include "brocket.secret" (list . "BROCKET_ADMIN_TOKEN") | nindent 12 }}
            {{- if .Values.qdrant.url }}
            - {name: BROCKET_QDRANT_URL, value: {{ quote .Values.qdrant.url }}}
            {{- include "brocket.secret" (list . "BROCKET_QDRANT_API_KEY") | nindent 12 }}
            {{- end }}
            {{- include "brocket.env" $it | nindent 12 }}
      volumes:
        {{- include "brocket.volumes" . | nindent 8 }}
        # It holds only the models for embeddings, which a new pod downloads again.
        - {name: data, emptyDir: {}}
