# Untested: this file has not been run by a Docker engine. docs/deployment.md says how to use it.
# PostgreSQL, Redis, two servers, a job worker, and a proxy that provides TLS.
name: raschcat

x-raschcat: &raschcat
  build:
    context: ../..
    dockerfile: config/deploy/Dockerfile
  restart: unless-stopped
  init: true
  stop_grace_period: 15s
  environment:
    RASCHCAT_DATABASE_URL: postgresql://raschcat:${POSTGRES_PASSWORD:?Set it in .env}@postgres/raschcat
    RASCHCAT_REDIS_URL: redis://:${REDIS_PASSWORD:?Set it in .env}@redis:6379/0
    RASCHCAT_ADMIN_KEY: ${RASCHCAT_ADMIN_KEY:?Set it in .env}
    RASCHCAT_PUBLIC_URL: https://${DOMAIN:?Set it in .env}
    RASCHCAT_TRUSTED_PROXIES: 172.30.0.10
  depends_on:
    postgres:
      condition: service_healthy

x-server: &server
  <<: *raschcat
  command: [serve, --host, 0.0.0.0, --data, /data, --no-jobs]
  healthcheck:
    test:
      - CMD
      - python
      - -c
      - import urllib.request; urllib.request.urlopen("http://127.0.0.1:8000/healthz", timeout=3)
    start_period: 2m

services:
  server1: *server
  server2: *server

  worker:
    <<: *raschcat
    command: [worker, --data, /data]

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: raschcat
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set it in .env}
    volumes: [database:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, raschcat]
      interval: 5s

  # Nothing in Redis needs to survive, so it has no volume.
  redis:
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD:?Set it in .env}"]

  proxy:
    image: caddy:2
    restart: unless-stopped
    ports: ["80:80", "443:443"]
    environment:
      DOMAIN: ${DOMAIN:?Set it in .env}
    volumes: [./Caddyfile:/etc/caddy/Caddyfile:ro, certificates:/data]
    networks:
      default:
        ipv4_address: 172.30.0.10

networks:
  default:
    ipam:
      config:
        - subnet: 172.30.0.0/24
          ip_range: 172.30.0.128/25

volumes:
  database:
  certificates:
