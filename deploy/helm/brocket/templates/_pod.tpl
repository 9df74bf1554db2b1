{{/* What the four kinds of pod share. These take the root and a component. */}}

{{- define "brocket.podMetadata" -}}
{{- $root := first . -}}
{{- $own := get $root.Values (include "brocket.key" .) -}}
{{- $annotations := dict -}}
{{- if ne (last .) "nginx" -}}
{{- /* The files are read once, at the start, so a change has to replace the pods. */ -}}
{{- $_ := set $annotations "checksum/config" (list $root.Values.config $root.Values.extensionsConfig | toJson | sha256sum) -}}
{{- $_ = set $annotations "prometheus.io/scrape" "true" -}}
{{- $_ = set $annotations "prometheus.io/port" (include "brocket.port" .) -}}
{{- end -}}
labels:
  {{- include "brocket.selector" . | nindent 2 }}
annotations:
  {{- mergeOverwrite $annotations ($own.podAnnotations | default dict) | toYaml | nindent 2 }}
{{- end }}

{{- define "brocket.pod" -}}
{{- $root := first . -}}
{{- $user := eq (last .) "nginx" | ternary 65534 10001 -}}
automountServiceAccountToken: false
# They would be variables that start with the release's name, which is usually that of Brocket's own.
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  runAsUser: {{ $user }}
  runAsGroup: {{ $user }}
  fsGroup: {{ $user }}
  # Otherwise each start would change the modes of every thread's files.
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
topologySpreadConstraints:
  - maxSkew: 1
    topologyKey: kubernetes.io/hostname
    whenUnsatisfiable: ScheduleAnyway
    labelSelector:
      matchLabels:
        {{- include "brocket.selector" . | nindent 8 }}
{{- with $root.Values.imagePullSecrets }}
imagePullSecrets:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- with pick (get $root.Values (include "brocket.key" .)) "nodeSelector" "tolerations" "affinity" }}
{{ toYaml . }}
{{- end }}
{{- end }}

{{- define "brocket.container" -}}
{{- $root := first . -}}
{{- $key := include "brocket.key" . -}}
{{- $image := has $key (list "nginx" "manager") | ternary $key "server" -}}
name: {{ last . }}
image: {{ get $root.Values.images $image | required (printf "Set images.%s. docs/kubernetes.md says how to build it." $image) | quote }}
imagePullPolicy: {{ $root.Values.imagePullPolicy }}
ports:
  - {name: http, containerPort: {{ include "brocket.port" . }}}
{{ pick (get $root.Values $key) "resources" "envFrom" | toYaml }}
{{- if ne $key "manager" }}
# Requests keep coming until every node knows that the pod has left its Service.
lifecycle:
  preStop:
    sleep: {seconds: 5}
{{- end }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
  {{- if eq $key "manager" }}
  # The kernel gives a sandbox a /proc of its own only where no part of the container's is covered.
  procMount: Unmasked
  {{- pick $root.Values.manager "seccompProfile" "appArmorProfile" | toYaml | nindent 2 }}
  {{- end }}
{{- end }}

{{/* The container of one of Brocket's three services, but for `env`. */}}
{{- define "brocket.service" -}}
{{ include "brocket.container" . }}
args: [{{ last . }}, --host, 0.0.0.0]
# It reads config.yaml and extensions_config.json from here, if they are there.
workingDir: /etc/brocket
volumeMounts:
  - {name: settings, mountPath: /etc/brocket, readOnly: true}
  - {name: data, mountPath: /data}
  - {name: tmp, mountPath: /tmp}
# The port opens after the database's migrations.
startupProbe:
  httpGet: {path: /health, port: http}
  periodSeconds: 2
  timeoutSeconds: 2
  failureThreshold: 150
livenessProbe:
  httpGet: {path: /health, port: http}
  periodSeconds: 10
  timeoutSeconds: 5
  failureThreshold: 6
readinessProbe:
  httpGet: {path: /ready, port: http}
  periodSeconds: 5
  timeoutSeconds: 4
  failureThreshold: 3
{{- end }}

{{/* This one takes the root alone. */}}
{{- define "brocket.volumes" -}}
- name: settings
  configMap: {name: {{ include "brocket.name" (list . "settings") }}}
- name: tmp
  emptyDir: {}
{{- end }}
