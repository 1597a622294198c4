{{- $env := include "tacit.secretVariable" (list . "TACIT_DATABASE_URL" "database-url") }}
{{- include "tacit.workload" (dict
  "root" . "name" "scoring" "component" "scoring" "values" .Values.scoring "image" .Values.images.services
  "port" 50053 "metricsPort" 9103 "startupSeconds" 600 "settings" dict
  "env" (print $env (include "tacit.acceptPeerToken" .)) "volumes" list "volumeMounts" list
) }}
