# Nightbench on one machine. Copy .env.example to .env first; docs/fleet.md has the steps.
name: nightbench

x-broker: &broker
  NIGHTBENCH_BROKER_URL: redis://:${REDIS_PASSWORD:?set it in .env}@redis:6379/0
  NIGHTBENCH_LOG_FORMAT: json

x-worker-environment: &worker-environment
  <<: *broker
  NIGHTBENCH_URL: http://service:8000
  # It may be empty, because the service has to be up before the token can be made.
  NIGHTBENCH_TOKEN: ${NIGHTBENCH_WORKER_TOKEN:-}
  NIGHTBENCH_WORKER_ALLOW: ${NIGHTBENCH_WORKER_ALLOW:-}
  NIGHTBENCH_WORKER_WORK_DIR: /var/lib/nightbench

x-worker: &worker
  init: true
  restart: unless-stopped
  stop_grace_period: 30s
  shm_size: 2gb
  # Workers run other people's code, and have no route to the database.
  networks: [fleet]
  depends_on:
    redis: {condition: service_healthy}
    service: {condition: service_healthy}
  healthcheck:
    # A worker touches this file whenever the service answers it.
    test: [CMD-SHELL, "find /var/lib/nightbench/heard -mmin -10 | grep -q ."]
    interval: 30s
    start_period: 60s

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: nightbench
      POSTGRES_DB: nightbench
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes: [postgres:/var/lib/postgresql/data]
    networks: [storage]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --port, "5432", --username, nightbench]
      interval: 5s
      retries: 12

  redis:
    image: redis:7
    restart: unless-stopped
    # It saves nothing: the service sends a lost message again.
    command: [redis-server, --port, "6379", --save, "", --requirepass, "${REDIS_PASSWORD:?set it in .env}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set it in .env}
    networks: [fleet]
    healthcheck:
      test: [CMD-SHELL, "redis-cli -p 6379 ping | grep -q PONG"]
      interval: 5s
      retries: 12

  service:
    build: {context: ., dockerfile: docker/service.Dockerfile}
    command: [nightbench, serve, --host, 0.0.0.0, --port, "8000", --processes, "2"]
    init: true
    restart: unless-stopped
    environment:
      <<: *broker
      NIGHTBENCH_DATABASE_URL: postgresql://nightbench:${POSTGRES_PASSWORD:?set it in .env}@postgres:5432/nightbench
      NIGHTBENCH_DATA_DIR: /data
      NIGHTBENCH_ADMIN_TOKEN: ${NIGHTBENCH_ADMIN_TOKEN:?set it in .env}
      NIGHTBENCH_PUBLIC_URL: ${NIGHTBENCH_PUBLIC_URL:-}
      NIGHTBENCH_GITHUB_API_URL: ${NIGHTBENCH_GITHUB_API_URL:-}
      NIGHTBENCH_GITHUB_TOKEN: ${NIGHTBENCH_GITHUB_TOKEN:-}
      NIGHTBENCH_GITHUB_WEBHOOK_SECRET: ${NIGHTBENCH_GITHUB_WEBHOOK_SECRET:-}
      NIGHTBENCH_GITHUB_CLIENT_ID: ${NIGHTBENCH_GITHUB_CLIENT_ID:-}
      NIGHTBENCH_GITHUB_CLIENT_SECRET: ${NIGHTBENCH_GITHUB_CLIENT_SECRET:-}
      NIGHTBENCH_GITHUB_ACTIONS_ISSUER: ${NIGHTBENCH_GITHUB_ACTIONS_ISSUER:-}
      NIGHTBENCH_OIDC_ISSUER: ${NIGHTBENCH_OIDC_ISSUER:-}
      NIGHTBENCH_OIDC_CLIENT_ID: ${NIGHTBENCH_OIDC_CLIENT_ID:-}
      NIGHTBENCH_OIDC_CLIENT_SECRET: ${NIGHTBENCH_OIDC_CLIENT_SECRET:-}
      NIGHTBENCH_OIDC_LABEL: ${NIGHTBENCH_OIDC_LABEL:-}
      NIGHTBENCH_OIDC_SCOPES: ${NIGHTBENCH_OIDC_SCOPES:-}
      NIGHTBENCH_OIDC_GROUPS_CLAIM: ${NIGHTBENCH_OIDC_GROUPS_CLAIM:-}
      NIGHTBENCH_SESSION_HOURS: ${NIGHTBENCH_SESSION_HOURS:-}
      NIGHTBENCH_SMTP_URL: ${NIGHTBENCH_SMTP_URL:-}
      NIGHTBENCH_MAIL_FROM: ${NIGHTBENCH_MAIL_FROM:-}
    ports: ["${NIGHTBENCH_LISTEN:-127.0.0.1:8000}:8000"]
    volumes: [service:/data]
    networks: [storage, fleet]
    depends_on:
      postgres: {condition: service_healthy}
      redis: {condition: service_healthy}
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/healthz', timeout=5)"]
      interval: 10s
      start_period: 60s

  worker-cpu:
    <<: *worker
    build: {context: ., dockerfile: docker/worker.Dockerfile}
    command: [nightbench, worker, --builtin, --name, cpu, --device, cpu]
    environment: *worker-environment
    volumes: [worker-cpu:/var/lib/nightbench]

  worker-nvidia:
    <<: *worker
    profiles: [nvidia]
    build:
      context: .
      dockerfile: docker/worker.Dockerfile
      args: {BASE: "${NVIDIA_BASE:-python:3.12-slim}"}
    command: [nightbench, worker, --builtin, --name, nvidia]
    environment:
      <<: *worker-environment
      NIGHTBENCH_IMAGE_DIGEST: ${NVIDIA_IMAGE_DIGEST:-}
    volumes: [worker-nvidia:/var/lib/nightbench]
    deploy:
      resources:
        reservations:
          devices:
            - {driver: nvidia, count: all, capabilities: [gpu, compute, utility]}

  worker-amd:
    <<: *worker
    profiles: [amd]
    build:
      context: .
      dockerfile: docker/worker.Dockerfile
      args: {BASE: "${AMD_BASE:-rocm/pytorch:latest}"}
    command: [nightbench, worker, --builtin, --name, amd]
    environment:
      <<: *worker-environment
      NIGHTBENCH_IMAGE_DIGEST: ${AMD_IMAGE_DIGEST:-}
    volumes: [worker-amd:/var/lib/nightbench]
    devices: [/dev/kfd, /dev/dri]
    group_add: ["${AMD_RENDER_GROUP:-video}"]

networks:
  fleet:
  storage: {internal: true}

volumes:
  postgres:
  service:
  worker-cpu:
  worker-nvidia:
  worker-amd:
