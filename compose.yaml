# Earmark on PostgreSQL and Redis, for a TLS proxy on the same host. See docs/running.md.

x-earmark: &earmark
  build: .
  image: earmark
  init: true
  restart: unless-stopped
  volumes: [archive:/data]
  environment:
    DATABASE_URL: postgres://earmark:${POSTGRES_PASSWORD:?choose one, of letters and digits}@postgres/earmark
    CELERY_BROKER_URL: redis://redis:6379/0
    EARMARK_URL: ${EARMARK_URL:-}
    # The proxy arrives from Docker's gateway, and only this host can reach the port.
    EARMARK_PROXY: "*"
  depends_on:
    postgres: { condition: service_healthy }
    redis: { condition: service_started }

services:
  web:
    <<: *earmark
    command: [serve, --host, 0.0.0.0, --workers, "0"]
    ports: ["127.0.0.1:8000:8000"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/health/')"]
  uploads:
    <<: *earmark
    command: [worker, --queue, uploads]
  worker:
    <<: *earmark
    command: [worker]
    deploy: { replicas: 2 }
  postgres:
    image: postgres:17
    restart: unless-stopped
    volumes: [postgres:/var/lib/postgresql/data]
    environment:
      POSTGRES_USER: earmark
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, earmark]
      interval: 2s
      retries: 30
  redis:
    image: redis:7
    restart: unless-stopped

volumes:
  archive:
  postgres:
