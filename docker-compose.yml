# See "Deployment" in docs/operations.md.
name: cogfit

x-cogfit: &cogfit
  build: .
  restart: unless-stopped
  environment:
    COGFIT_DATABASE_URL: postgresql://cogfit@postgres/cogfit
    COGFIT_BROKER_URL: redis://redis
    PGPASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD, for example in .env}
    # These pass through, if they are set.
    COGFIT_CORS_ORIGINS:
    COGFIT_LEASE_SECONDS:
    COGFIT_LOG_LEVEL:
    COGFIT_MAX_ATTEMPTS:
    COGFIT_MAX_JOB_SECONDS:
    COGFIT_MAX_PROJECT_BYTES:
    COGFIT_MAX_UNIT_BYTES:
    COGFIT_MAX_UNIT_SECONDS:
    COGFIT_MAX_UPLOAD_BYTES:
    COGFIT_PATH_PREFIX:
    COGFIT_START_METHOD:
    COGFIT_WEBHOOK_HOSTS:
  depends_on:
    migrate: {condition: service_completed_successfully}
    redis: {condition: service_healthy}

services:
  postgres:
    image: postgres:18
    restart: unless-stopped
    # At their busiest, an API holds about 45 connections, and each process of a worker 10.
    command: [postgres, "--max_connections=${POSTGRES_MAX_CONNECTIONS:-500}"]
    shm_size: 256mb # Docker's 64 MB is too little for parallel queries.
    environment:
      POSTGRES_USER: cogfit
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD, for example in .env}
    volumes: [postgres:/var/lib/postgresql]
    healthcheck:
      # Over TCP, because the image's first start runs a temporary server on the socket alone.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=cogfit]
      interval: 2s
      retries: 30

  redis:
    image: redis:8
    restart: unless-stopped
    command: [redis-server, --save, ""]
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 2s
      retries: 30

  migrate:
    <<: *cogfit
    command: [migrate]
    restart: "no"
    depends_on:
      postgres: {condition: service_healthy}

  api:
    <<: *cogfit
    command: [api, --host=0.0.0.0, --port=8000]
    ports: ["${COGFIT_LISTEN:-127.0.0.1:8000}:8000"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/healthz')"]
      interval: 10s

  worker:
    <<: *cogfit
    command: [worker]
    init: true
    # 0 means no limit. The number of processes, and the memory that a unit may take, follow these.
    cpus: ${COGFIT_WORKER_CPUS:-0}
    mem_limit: ${COGFIT_WORKER_MEMORY:-0}
    volumes: [kernels:/home/cogfit/.cache]
    healthcheck:
      test: [CMD, python, -m, cogfit_worker.health]
      interval: 30s
      start_period: 3m # the first start compiles the models

  # These two run only when they are named: `docker compose run --rm -T backup > FILE`, and `restore < FILE`.
  backup: &on-request
    <<: *cogfit
    command: [backup, "-"]
    profiles: [on-request]
    restart: "no"
    logging: {driver: none} # or Docker would keep a copy of the backup in its logs
    depends_on:
      postgres: {condition: service_healthy}

  restore:
    <<: *on-request
    command: [restore, "-"]

volumes:
  postgres:
  kernels:
