# Brocket on https://$BROCKET_DOMAIN: docker-compose.yml with TLS, two runtimes, restarts, limits and log rotation.
# Put fullchain.pem and privkey.pem in ./tls, and COMPOSE_FILE=docker-compose.prod.yml in .env. With `-f` instead,
# any later `docker compose up` that lacks it would replace this project with the plain one.

name: brocket

x-origin: &origin https://${BROCKET_DOMAIN:?Set BROCKET_DOMAIN in .env to the name in the certificate}${BROCKET_HTTPS_PORT:+:}${BROCKET_HTTPS_PORT:-}

x-lasting: &lasting
  restart: unless-stopped
  logging:
    driver: json-file
    options: {max-size: 20m, max-file: "5"}

services:
  nginx:
    <<: *lasting
    extends: {file: docker-compose.yml, service: nginx}
    ports: !override
      - ${BROCKET_BIND:-}${BROCKET_BIND:+:}${BROCKET_HTTP_PORT:-80}:80
      - ${BROCKET_BIND:-}${BROCKET_BIND:+:}${BROCKET_HTTPS_PORT:-443}:443
    environment:
      BROCKET_TLS_ORIGIN: *origin
    volumes: ["${BROCKET_TLS_DIR:-./tls}:/etc/brocket/tls:ro"]
    # The key may be another user's.
    cap_add: [DAC_OVERRIDE, NET_BIND_SERVICE]
    deploy:
      resources:
        limits: {cpus: "1", memory: 512m, pids: 512}

  gateway:
    <<: *lasting
    extends: {file: docker-compose.yml, service: gateway}
    environment:
      BROCKET_PUBLIC_URL: *origin
      BROCKET_QDRANT_URL: http://qdrant:6334
    deploy:
      resources:
        limits: {cpus: "2", memory: 2g, pids: 1024}

  agent-runtime:
    <<: *lasting
    extends: {file: docker-compose.yml, service: agent-runtime}
    environment:
      BROCKET_QDRANT_URL: http://qdrant:6334
    deploy:
      replicas: 2
      resources:
        limits: {cpus: "2", memory: 2g, pids: 1024}

  # Sandboxes are containers beside it, and have limits of their own.
  sandbox-manager:
    <<: *lasting
    extends: {file: docker-compose.yml, service: sandbox-manager}
    deploy:
      resources:
        limits: {cpus: "2", memory: 2g, pids: 1024}

  postgres:
    <<: *lasting
    extends: {file: docker-compose.yml, service: postgres}
    stop_grace_period: 1m
    deploy:
      resources:
        limits: {cpus: "2", memory: 2g, pids: 512}

  qdrant:
    <<: *lasting
    extends: {file: docker-compose.yml, service: qdrant}
    deploy:
      resources:
        limits: {cpus: "1", memory: 2g, pids: 1024}

  prepare:
    extends: {file: docker-compose.yml, service: prepare}

  sandbox-image:
    extends: {file: docker-compose.yml, service: sandbox-image}

  cli:
    extends: {file: docker-compose.yml, service: cli}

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
