{{/* A template that takes a list takes the root and a component: nginx, gateway, agent-runtime or sandbox-manager. */}}

{{- define "brocket.name" -}}
{{ (first .).Release.Name }}-{{ last . }}
{{- end }}

{{- define "brocket.port" -}}
{{ get (dict "nginx" 2026 "gateway" 8001 "agent-runtime" 2024 "sandbox-manager" 8002) (last .) }}
{{- end }}

{{/* The component's key in the values. */}}
{{- define "brocket.key" -}}
{{ last . | splitList "-" | last }}
{{- end }}

{{- define "brocket.release" -}}
app.kubernetes.io/name: brocket
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "brocket.selector" -}}
{{ include "brocket.release" (first .) }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{- define "brocket.metadata" -}}
{{- $root := first . -}}
name: {{ include "brocket.name" . }}
namespace: {{ $root.Release.Namespace | quote }}
labels:
  {{- include "brocket.release" $root | nindent 2 }}
  app.kubernetes.io/version: {{ $root.Chart.AppVersion | quote }}
  app.kubernetes.io/managed-by: {{ $root.Release.Service }}
{{- end }}

{{/* In full, since nginx's resolver knows no search domains. */}}
{{- define "brocket.address" -}}
{{- $root := first . -}}
{{ include "brocket.name" . }}.{{ $root.Release.Namespace }}.svc.{{ $root.Values.clusterDomain }}:{{ include "brocket.port" . }}
{{- end }}

{{- define "brocket.managerUrls" -}}
{{- $manager := list . "sandbox-manager" -}}
{{- range $ordinal := until (int .Values.manager.replicas) -}}
{{ if $ordinal }},{{ end }}http://{{ include "brocket.name" $manager }}-{{ $ordinal }}.{{ include "brocket.address" $manager }}
{{- end -}}
{{- end }}
