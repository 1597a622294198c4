{{- range $alias, $given := .Values.models }}
{{- $values := deepCopy $given }}
{{- $args := $values.args | default dict }}
{{- $image := ternary $.Values.images.inferenceCpu $.Values.images.services (regexMatch "^(hf|classifier)/" $values.model) }}
{{- if $values.gpus }}
{{- $image = $.Values.images.inferenceCuda }}
{{- $_ := mergeOverwrite $values (dict "resources" (dict "limits" (dict "nvidia.com/gpu" $values.gpus))) }}
{{- if not (hasKey $args "device_map") }}
{{- $args = merge $args (dict "device" "cuda") }}
{{- end }}
{{- end }}

{{- $settings := dict "model" $values.model "model_args" $args }}
{{- with $values.baseUrl }}
{{- $_ := set $settings "base_url" . }}
{{- end }}

{{- $cache := dict "name" "model-cache" "emptyDir" dict }}
{{- with $values.cacheClaim }}
{{- $cache = dict "name" "model-cache" "persistentVolumeClaim" (dict "claimName" .) }}
{{- end }}

{{- include "tacit.workload" (dict
  "root" $ "name" (print "model-" $alias) "component" "inference" "values" $values
  "image" ($values.image | default $image) "port" 50052 "metricsPort" 9102 "startupSeconds" 3600
  "settings" $settings "env" (include "tacit.acceptPeerToken" $)
  "volumes" (list $cache) "volumeMounts" (list (dict "name" "model-cache" "mountPath" "/var/cache/tacit"))
) }}
{{- end }}
