{{/* Takes the root and a key. A pod gets only the keys that it needs, never the whole Secret. */}}
{{- define "brocket.secret" -}}
{{- $missing := "Set existingSecret to the name of a Secret with the keys BROCKET_SECRET and BROCKET_DATABASE_URL." -}}
- name: {{ last . }}
  valueFrom:
    secretKeyRef:
      name: {{ required $missing (first .).Values.existingSecret | quote }}
      key: {{ last . }}
      optional: {{ has (last .) (list "BROCKET_ADMIN_TOKEN" "BROCKET_QDRANT_API_KEY") }}
{{- end }}

{{- define "brocket.upstreams" -}}
- {name: BROCKET_GATEWAY_URL, value: "http://{{ include "brocket.address" (list . "gateway") }}"}
- {name: BROCKET_RUNTIME_URL, value: "http://{{ include "brocket.address" (list . "agent-runtime") }}"}
{{- end }}

{{/* Takes the root and one of the three services. */}}
{{- define "brocket.env" -}}
{{- $root := first . -}}
- {name: BROCKET_DATA_DIR, value: /data}
{{ include "brocket.secret" (list $root "BROCKET_SECRET") }}
{{- if ne (last .) "sandbox-manager" }}
{{ include "brocket.secret" (list $root "BROCKET_DATABASE_URL") }}
{{ include "brocket.upstreams" $root }}
- {name: BROCKET_SANDBOX_MANAGER_URL, value: {{ include "brocket.managerUrls" $root | quote }}}
{{- end }}
{{- with concat $root.Values.env ((get $root.Values (include "brocket.key" .)).env | default list) }}
{{ toYaml . }}
{{- end }}
{{- end }}
