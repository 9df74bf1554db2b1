{{- $policy := .Values.networkPolicy }}
{{- if $policy.enabled }}
{{- if not $policy.postgres.to }}
{{- fail "Set networkPolicy.postgres.to to where Postgres is, such as [{ipBlock: {cidr: 10.0.3.7/32}}]. Otherwise no pod could reach it." }}
{{- end }}
{{- if and (or .Values.autoscaling.enabled .Values.podMonitor.enabled) (not $policy.scrapers) }}
{{- fail "Set networkPolicy.scrapers to the pods of your Prometheus. Otherwise it could read no metric." }}
{{- end }}

{{- /* Who calls whom. Both ends' rules follow from it. */}}
{{- $calls := dict
  "nginx" (list "gateway" "agent-runtime")
  "gateway" (list "agent-runtime" "sandbox-manager")
  "agent-runtime" (list "gateway" "sandbox-manager")
  "sandbox-manager" list }}
{{- $stores := dict
  "nginx" list
  "gateway" (list "postgres" "qdrant")
  "agent-runtime" (list "postgres")
  "sandbox-manager" (list "storage") }}

{{- /* The internet is what these leave. A database at a public address is no part of it either. */}}
{{- $closed := concat (list "10.0.0.0/8" "100.64.0.0/10" "169.254.0.0/16" "172.16.0.0/12" "192.168.0.0/16") $policy.internal }}
{{- range concat $policy.postgres.to $policy.qdrant.to }}
{{- with .ipBlock }}
{{- $closed = append $closed .cidr }}
{{- end }}
{{- end }}

{{- range $component, $callees := $calls }}
{{- $it := list $ $component }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "brocket.metadata" $it | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "brocket.selector" $it | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
    - ports: [{port: {{ include "brocket.port" $it }}}]
      {{- if ne $component "nginx" }}
      from:
        {{- range $caller, $called := $calls }}
        {{- if has $component $called }}
        - podSelector:
            matchLabels:
              {{- include "brocket.selector" (list $ $caller) | nindent 14 }}
        {{- end }}
        {{- end }}
        {{- with $policy.scrapers }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      {{- else if $policy.clients }}
      from:
        {{- toYaml $policy.clients | nindent 8 }}
      {{- end }}
  egress:
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
      to:
        {{- toYaml $policy.dns | nindent 8 }}
    {{- range $callees }}
    - ports: [{port: {{ include "brocket.port" (list $ .) }}}]
      to:
        - podSelector:
            matchLabels:
              {{- include "brocket.selector" (list $ .) | nindent 14 }}
    {{- end }}
    {{- range get $stores $component }}
    {{- $store := get $policy . }}
    {{- /* A rule with an empty `to` would allow every address. */}}
    {{- if $store.to }}
    - ports: [{port: {{ $store.port }}}]
      to:
        {{- toYaml $store.to | nindent 8 }}
    {{- end }}
    {{- end }}
    {{- if ne $component "nginx" }}
    - to:
        - ipBlock: {cidr: 0.0.0.0/0, except: {{ uniq $closed | toJson }}}
    {{- with get $policy.extraEgress (include "brocket.key" $it) }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
    {{- end }}
{{- end }}
---
# For any other pod of the release. Those of the namespace's other owners are left alone.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "brocket.metadata" (list . "default-deny") | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "brocket.release" . | nindent 6 }}
  policyTypes: [Ingress, Egress]
{{- end }}
