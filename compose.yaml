# Two replicas and a worker, over PostgreSQL and Redis. See docs/operating.md.
name: controlplane

x-controlplane: &controlplane
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 30s  # Requests and jobs get 25 s to finish, and Docker would kill them after 10.
  environment:
    DATABASE_URL: postgresql://controlplane:${POSTGRES_PASSWORD:?see docs/operating.md}@postgres/controlplane
    REDIS_URL: redis://:${REDIS_PASSWORD:?see docs/operating.md}@redis/0
    CONTROLPLANE_KEYS_DIR: /keys
  volumes:
    - keys:/keys

x-replica: &replica
  <<: *controlplane
  command: [serve, --host, 0.0.0.0, --workers, "2"]
  depends_on:
    postgres: {condition: service_healthy}
    redis: {condition: service_started}
  healthcheck:
    test:
      - CMD
      - python
      - -c
      - >-
        import ssl, urllib.request;
        urllib.request.urlopen("https://127.0.0.1:6443/readyz", context=ssl.create_default_context(cafile="/keys/ca.crt"))
    interval: 5s
    timeout: 5s
    start_period: 30s

services:
  replica-1:
    <<: *replica
    ports: ["127.0.0.1:6443:6443"]

  replica-2:
    <<: *replica
    ports: ["127.0.0.1:6444:6443"]

  worker:
    <<: *controlplane
    command: [worker]
    depends_on:
      replica-1: {condition: service_healthy}

  postgres:
    image: postgres:17
    restart: unless-stopped
    command: [postgres, -c, max_connections=200]
    environment:
      POSTGRES_USER: controlplane
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?see docs/operating.md}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, controlplane]
      interval: 2s
      retries: 30

  redis:
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD:?see docs/operating.md}"]

volumes:
  database:
  keys:
