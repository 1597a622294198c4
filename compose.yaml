# The whole stack on one machine, with SmolVLM on the CPU. See docs/deploy.md.
name: tacit

x-services-image: &services-image
  build: {context: ., dockerfile: deploy/Dockerfile, target: services}

x-server: &server
  restart: unless-stopped
  # Longer than the 20 seconds that a server gives calls in progress.
  stop_grace_period: 30s
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-server-environment: &server-environment
  TACIT_HOST: 0.0.0.0
  # Safe only because every published port is bound to 127.0.0.1.
  TACIT_ALLOW_UNAUTHENTICATED: "true"

x-database-url: &database-url postgresql://tacit:${POSTGRES_PASSWORD:-tacit}@postgres:5432/tacit

x-console-url: &console-url ${CONSOLE_URL:-http://127.0.0.1:${GATEWAY_PORT:-8050}}

x-health: &health
  interval: 30s
  timeout: 20s
  start_period: 2m
  start_interval: 3s

services:
  inference: &inference
    <<: *server
    build: {context: ., dockerfile: deploy/Dockerfile, target: inference-cpu}
    command: [serve, inference]
    environment:
      <<: *server-environment
      TACIT_MODEL: hf/HuggingFaceTB/SmolVLM-256M-Instruct
      TACIT_MODEL_ARGS: '{"do_image_splitting": false}'
      HF_TOKEN:
    volumes: ["model-cache:/var/cache/tacit"]
    # Prometheus scrapes every container that has this alias.
    networks: {default: {aliases: [models]}}
    healthcheck:
      <<: *health
      test: [CMD, tacit, health, "127.0.0.1:50052"]
      # The first start downloads the model.
      start_period: 30m

  scoring:
    <<: [*server, *services-image]
    command: [serve, scoring]
    environment:
      <<: *server-environment
      TACIT_DATABASE_URL: *database-url
    depends_on:
      postgres: {condition: service_healthy}
    healthcheck:
      <<: *health
      test: [CMD, tacit, health, "127.0.0.1:50053"]

  orchestrator:
    <<: [*server, *services-image]
    command: [serve, orchestrator, --config, /etc/tacit/orchestrator.yaml]
    environment:
      <<: *server-environment
      TACIT_DATABASE_URL: *database-url
      TACIT_SCORING_ADDRESS: scoring:50053
      TACIT_PICTURE_STORE: /var/lib/tacit/pictures
      # A new container has a new host name; with a fixed id it carries on the old one's runs at once.
      TACIT_REPLICA_ID: orchestrator
      TACIT_CONSOLE_URL: *console-url
      TACIT_ACCESS_TOKENS: ${ACCESS_TOKENS:-}
      TACIT_WEBHOOKS: ${WEBHOOKS:-}
    volumes:
      - ./deploy/compose/orchestrator.yaml:/etc/tacit/orchestrator.yaml:ro
      - pictures:/var/lib/tacit
    ports: ["127.0.0.1:${ORCHESTRATOR_PORT:-50051}:50051"]
    depends_on:
      postgres: {condition: service_healthy}
      scoring: {condition: service_healthy}
    healthcheck:
      <<: *health
      test: [CMD, tacit, health, "127.0.0.1:50051"]

  # The console and the HTTP API. It prints its address once it serves.
  gateway:
    <<: [*server, *services-image]
    command: [serve, gateway]
    environment:
      <<: *server-environment
      TACIT_ORCHESTRATOR_ADDRESS: orchestrator:50051
      TACIT_CONSOLE_URL: *console-url
      TACIT_ALLOWED_HOSTS: gateway
    ports: ["127.0.0.1:${GATEWAY_PORT:-8050}:8050"]
    depends_on:
      orchestrator: {condition: service_healthy}
    healthcheck:
      <<: *health
      test: [CMD, tacit, health, "http://127.0.0.1:8050"]

  # Scores a small sample, prints the table and exits.
  sample:
    <<: *services-image
    command:
      - run
      - --server=orchestrator:50051
      - --model=hf/HuggingFaceTB/SmolVLM-256M-Instruct
      - --limit=${SAMPLE_LIMIT:-12}
      - --shots=${SAMPLE_SHOTS:-0,32,64,128}
      - --out=/var/lib/tacit/sample
      - --fresh
    environment:
      TACIT_TOKEN: ${SAMPLE_TOKEN:-}
    volumes: ["reports:/var/lib/tacit"]
    depends_on:
      inference: {condition: service_healthy}
      orchestrator: {condition: service_healthy}
    healthcheck: {disable: true}

  # `docker compose --profile judge up` adds the entailment model that reads free-form replies.
  judge:
    <<: *inference
    profiles: [judge]
    environment:
      <<: *server-environment
      TACIT_MODEL: classifier/MoritzLaurer/deberta-v3-base-zeroshot-v2.0
      HF_TOKEN:

  # `docker compose --profile triton up` adds these two: SmolVLM in a Triton server, and Tacit's way to it.
  triton:
    <<: *server
    profiles: [triton]
    build: {context: ., dockerfile: deploy/Dockerfile, target: triton-server}
    volumes: ["model-cache:/var/cache/tacit"]
    # Triton hands tensors to a Python model through shared memory.
    shm_size: 512mb

  inference-triton:
    <<: [*server, *services-image]
    profiles: [triton]
    command: [serve, inference]
    environment:
      <<: *server-environment
      TACIT_MODEL: triton/smolvlm
      TACIT_BASE_URL: triton:8001
      # The server answers one request at a time.
      TACIT_CONCURRENCY: "1"
      HF_TOKEN:
    networks: {default: {aliases: [models]}}
    depends_on:
      triton: {condition: service_healthy}
    healthcheck:
      <<: *health
      test: [CMD, tacit, health, "127.0.0.1:50052"]

  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: tacit
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-tacit}
      POSTGRES_DB: tacit
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      <<: *health
      # Over TCP, because the image's temporary first-start server answers on the socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=tacit]

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    command:
      - --config.file=/etc/prometheus/prometheus.yaml
      - --storage.tsdb.path=/prometheus
      - --storage.tsdb.retention.time=1y
    volumes:
      - ./deploy/prometheus/prometheus.yaml:/etc/prometheus/prometheus.yaml:ro
      - ./deploy/helm/tacit/files/alerts.yaml:/etc/prometheus/alerts.yaml:ro
      - metrics:/prometheus
    ports: ["127.0.0.1:${PROMETHEUS_PORT:-9090}:9090"]

  grafana:
    image: grafana/grafana:12.1.0
    restart: unless-stopped
    environment:
      # Read-only, with no login and no default password.
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/tacit.json
    volumes:
      - ./deploy/grafana/datasource.yaml:/etc/grafana/provisioning/datasources/tacit.yaml:ro
      - ./deploy/grafana/provider.yaml:/etc/grafana/provisioning/dashboards/tacit.yaml:ro
      - ./deploy/grafana/dashboard.json:/etc/grafana/dashboards/tacit.json:ro
    ports: ["127.0.0.1:${GRAFANA_PORT:-3000}:3000"]
    depends_on: [prometheus]

volumes:
  database:
  metrics:
  model-cache:
  pictures:
  reports:
