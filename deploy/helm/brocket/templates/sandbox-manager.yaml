{{- $it := list . "sandbox-manager" -}}
{{- if and (gt (int .Values.manager.replicas) 1) (not .Values.storage.url) }}
{{- fail "More than one manager needs storage.url (s3://BUCKET/PREFIX), through which a thread's files move between them." }}
{{- end }}
{{- if or (gt (len .Release.Name) 36) (not (regexMatch "^[a-z][a-z0-9-]*$" .Release.Name)) }}
{{- fail "The release's name goes into host names. Give it up to 36 letters, digits and hyphens, and start with a letter." }}
{{- end -}}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  {{- include "brocket.metadata" $it | nindent 2 }}
spec:
  serviceName: {{ include "brocket.name" $it }}
  replicas: {{ .Values.manager.replicas }}
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      {{- include "brocket.selector" $it | nindent 6 }}
  template:
    metadata:
      {{- include "brocket.podMetadata" $it | nindent 6 }}
    spec:
      {{- include "brocket.pod" $it | nindent 6 }}
      # Kubernetes unmasks /proc only for a pod with a user namespace of its own.
      hostUsers: false
      containers:
        - {{ include "brocket.service" $it | indent 10 | trim }}
          env:
            - {name: BROCKET_SANDBOX, value: process}
            {{- with .Values.storage }}
            {{- if .url }}
            - {name: BROCKET_STORAGE_URL, value: {{ quote .url }}}
            - {name: AWS_REGION, value: {{ required "Set storage.region to the bucket's region." .region | quote }}}
            {{- with .endpoint }}
            - {name: AWS_ENDPOINT_URL, value: {{ quote . }}}
            {{- end }}
            {{- include "brocket.secret" (list $ "AWS_ACCESS_KEY_ID") | nindent 12 }}
            {{- include "brocket.secret" (list $ "AWS_SECRET_ACCESS_KEY") | nindent 12 }}
            {{- end }}
            {{- end }}
            {{- include "brocket.env" $it | nindent 12 }}
      volumes:
        {{- include "brocket.volumes" . | nindent 8 }}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.manager.volume.storageClass }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests: {storage: {{ quote .Values.manager.volume.size }}}
