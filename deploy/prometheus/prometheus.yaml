# For Compose. The alerts and the dashboard rely on these job names.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [/etc/prometheus/alerts.yaml]

scrape_configs:
  - job_name: tacit-gateway
    static_configs: [{targets: ["gateway:9104"]}]
  - job_name: tacit-orchestrator
    static_configs: [{targets: ["orchestrator:9101"]}]
  - job_name: tacit-scoring
    static_configs: [{targets: ["scoring:9103"]}]
  - job_name: tacit-inference
    dns_sd_configs: [{names: [models], type: A, port: 9102}]
