# Brocket on http://localhost:2026. Run `docker compose up`, and open the link that the gateway prints.
# docs/deployment.md has the settings, which go in .env and config.yaml beside this file.

name: brocket

x-environment: &environment
  BROCKET_SECRET: ${BROCKET_SECRET:-}
  BROCKET_SECRET_FILE: /run/brocket/secret
  BROCKET_GATEWAY_URL: http://gateway:8001
  BROCKET_RUNTIME_URL: http://agent-runtime:2024
  BROCKET_SANDBOX_MANAGER_URL: http://sandbox-manager:8002
  BROCKET_LOG: ${BROCKET_LOG:-}
  BROCKET_LOG_FORMAT: ${BROCKET_LOG_FORMAT:-}
  OTEL_EXPORTER_OTLP_ENDPOINT:
  OTEL_EXPORTER_OTLP_HEADERS:
  OTEL_TRACES_SAMPLER:
  OTEL_TRACES_SAMPLER_ARG:

x-databases: &databases
  BROCKET_DATABASE_URL: postgres://brocket@postgres/brocket
  PGPASSFILE: /run/brocket/pgpass
  BROCKET_QDRANT_URL: http://qdrant:6334

x-confined: &confined
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

# `prepare` builds the image.
x-brocket: &brocket
  <<: *confined
  image: ${COMPOSE_PROJECT_NAME}-server
  pull_policy: never
  # Where `prepare` puts config.yaml.
  working_dir: /run/brocket
  restart: on-failure
  # A model or a collector on the host is at this name.
  extra_hosts: ["host.docker.internal:host-gateway"]

x-health: &health
  interval: 10s
  timeout: 5s
  retries: 3
  start_period: 2m

services:
  nginx:
    <<: *confined
    build:
      context: .
      target: nginx${BROCKET_PREBUILT:+-prebuilt}
      args: &images
        BASE_IMAGE:
        NGINX_IMAGE:
        NODE_IMAGE:
        RUST_IMAGE:
        PREBUILT_SERVER: ${BROCKET_PREBUILT:+prebuilt/brocket}
        PREBUILT_WEB: ${BROCKET_PREBUILT:+prebuilt/web}
    restart: on-failure
    ports: ["${BROCKET_BIND:-127.0.0.1}:${BROCKET_PORT:-2026}:2026"]
    environment:
      BROCKET_MAX_UPLOAD_MB:
      BROCKET_RATE_LIMIT:
      BROCKET_STREAM_TIMEOUT:
    tmpfs: [/tmp]
    # The master process starts its workers as another user.
    cap_add: [CHOWN, KILL, SETGID, SETUID]
    # It need not wait until they are healthy, and so answers by the time that the link is printed.
    depends_on: [gateway, agent-runtime, sandbox-manager]
    healthcheck:
      <<: *health
      test: [CMD, curl, -fsS, --noproxy, "*", "http://127.0.0.1:8080/"]

  gateway:
    <<: *brocket
    command: [gateway, --host, 0.0.0.0]
    # It alone gets the models' keys: these from the shell too, and any that config.yaml names from .env.
    env_file: [{path: .env, required: false}]
    environment:
      <<: [*environment, *databases]
      BROCKET_DATA_DIR: /data
      BROCKET_CONFIG: ""
      BROCKET_PUBLIC_URL: ${BROCKET_PUBLIC_URL:-http://localhost:${BROCKET_PORT:-2026}}
      BROCKET_ADMIN_TOKEN: ${BROCKET_ADMIN_TOKEN:-}
      BROCKET_MODEL: ${BROCKET_MODEL:-}
      OPENAI_API_KEY: ${OPENAI_API_KEY:-}
      OPENAI_BASE_URL: ${OPENAI_BASE_URL:-}
      ANTHROPIC_API_KEY: ${ANTHROPIC_API_KEY:-}
      BROCKET_SEARCH: ${BROCKET_SEARCH:-}
      BROCKET_SEARCH_URL: ${BROCKET_SEARCH_URL:-}
      TAVILY_API_KEY: ${TAVILY_API_KEY:-}
      BRAVE_SEARCH_API_KEY: ${BRAVE_SEARCH_API_KEY:-}
      BRAVE_API_KEY: ${BRAVE_API_KEY:-}
      SEARXNG_URL: ${SEARXNG_URL:-}
      BROCKET_EMBEDDINGS: ${BROCKET_EMBEDDINGS:-}
      BROCKET_RERANK: ${BROCKET_RERANK:-}
      HF_ENDPOINT: ${HF_ENDPOINT:-}
    # Its data folder holds only the models that it downloads.
    volumes: ["settings:/run/brocket:ro", "models:/data"]
    tmpfs: [/tmp]
    networks: [default, databases]
    depends_on: &after-postgres
      prepare: {condition: service_completed_successfully}
      postgres: {condition: service_healthy}
    healthcheck:
      <<: *health
      test: [CMD, curl, -fsS, --noproxy, "*", "http://127.0.0.1:8001/ready"]

  agent-runtime:
    <<: *brocket
    command: [agent-runtime, --host, 0.0.0.0]
    environment:
      <<: [*environment, *databases]
      # It keeps no file.
      BROCKET_DATA_DIR: /tmp/brocket
    volumes: ["settings:/run/brocket:ro"]
    tmpfs: [/tmp]
    networks: [default, databases]
    depends_on: *after-postgres
    healthcheck:
      <<: *health
      test: [CMD, curl, -fsS, --noproxy, "*", "http://127.0.0.1:2024/ready"]

  sandbox-manager:
    <<: *brocket
    command: [sandbox-manager, --host, 0.0.0.0]
    # Whoever has the engine's socket is root on the host anyway. It gives a thread's files to the sandboxes' user.
    user: "0:0"
    cap_add: [CHOWN, DAC_OVERRIDE, FOWNER]
    security_opt: ["no-new-privileges:true", "label=disable"]
    environment:
      <<: *environment
      DOCKER_HOST: unix:///var/run/docker.sock
      BROCKET_SANDBOX: docker
      BROCKET_SANDBOX_IMAGE: ${BROCKET_SANDBOX_IMAGE:-${COMPOSE_PROJECT_NAME}-sandbox}
      BROCKET_EGRESS: ${BROCKET_EGRESS:-}
      BROCKET_EGRESS_PROXY: ${BROCKET_EGRESS_PROXY:-}
    volumes:
      - settings:/run/brocket:ro
      - files:/data
      - ${BROCKET_DOCKER_SOCKET:-/var/run/docker.sock}:/var/run/docker.sock
    depends_on:
      prepare: {condition: service_completed_successfully}
      sandbox-image: {condition: service_completed_successfully}
    healthcheck:
      <<: *health
      test: [CMD, curl, -fsS, --noproxy, "*", "http://127.0.0.1:8002/ready"]

  postgres:
    image: ${POSTGRES_IMAGE:-postgres:17.11-bookworm}
    restart: on-failure
    environment:
      POSTGRES_USER: brocket
      POSTGRES_PASSWORD_FILE: /run/database/password
    volumes: ["postgres:/var/lib/postgresql/data", "postgres-password:/run/database:ro"]
    networks: [databases]
    shm_size: 256m
    depends_on:
      prepare: {condition: service_completed_successfully}
    healthcheck:
      <<: *health
      # The services wait for it.
      interval: 4s
      # Over TCP, because the server that sets up a new volume listens on its socket only.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=brocket]

  qdrant:
    image: ${QDRANT_IMAGE:-qdrant/qdrant:v1.19.1}
    restart: on-failure
    environment:
      QDRANT__TELEMETRY_DISABLED: "true"
    volumes: ["qdrant:/qdrant/storage"]
    networks: [databases]
    healthcheck:
      <<: *health
      # The image has no HTTP client.
      test:
        - CMD
        - bash
        - -c
        - exec 3<>/dev/tcp/127.0.0.1/6333 && printf 'GET /readyz HTTP/1.0\r\n\r\n' >&3 && grep -q ' 200 ' <&3

  # These two run once at each start, and end.
  prepare:
    image: ${COMPOSE_PROJECT_NAME}-server
    pull_policy: never
    build:
      context: .
      target: server${BROCKET_PREBUILT:+-prebuilt}
      args: *images
    entrypoint: [sh, /usr/local/lib/brocket/prepare]
    user: "0:0"
    network_mode: none
    security_opt: ["label=disable"]
    volumes: ["settings:/run/brocket", "postgres-password:/run/database", ".:/project:ro"]

  sandbox-image:
    image: ${COMPOSE_PROJECT_NAME}-sandbox
    pull_policy: never
    build:
      context: deploy/sandbox
      args:
        PYTHON_IMAGE:
    entrypoint: ["true"]
    network_mode: none

  # For `docker compose run --rm cli backup`, and `restore`.
  cli:
    <<: *brocket
    profiles: [cli]
    restart: "no"
    user: "0:0"
    cap_add: [CHOWN, DAC_OVERRIDE, FOWNER]
    environment:
      <<: [*environment, *databases]
    security_opt: ["no-new-privileges:true", "label=disable"]
    # So that a file's name means what it does outside.
    working_dir: /project
    volumes: ["settings:/run/brocket", "files:/data", ".:/project"]
    networks: [databases]
    depends_on: *after-postgres
    # A backup may go through standard output, and must not be copied into the engine's logs.
    logging: {driver: none}

networks:
  databases:
    internal: true

volumes:
  files:
  models:
  postgres:
  postgres-password:
  qdrant:
  settings:
