# Postgres, Redis and the product, behind Caddy for TLS. docs/deploying.md says what goes in .env.
name: playbook-desk

x-product: &product
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 30s
  env_file: .env
  environment:
    DATABASE_URL: postgresql://desk:${POSTGRES_PASSWORD:?Set it in .env}@postgres/desk
    CELERY_BROKER_URL: redis://redis/0
    PLAYBOOK_DESK_PUBLIC_URL: ${PLAYBOOK_DESK_PUBLIC_URL:?Set it in .env}
    PLAYBOOK_DESK_TRUSTED_PROXIES: 172.29.71.0/24
  volumes:
    - models:/cache
  depends_on:
    migrate: { condition: service_completed_successfully }
    redis: { condition: service_healthy }

services:
  migrate:
    <<: *product
    command: [migrate]
    restart: "no"
    depends_on:
      postgres: { condition: service_healthy }
  web:
    <<: *product
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/readyz')"]
      interval: 10s
      start_period: 60s
  long:
    <<: *product
    command: [worker, long]
  short:
    <<: *product
    command: [worker, short]
  scheduler:
    <<: *product
    command: [scheduler]

  proxy:
    image: caddy:2
    restart: unless-stopped
    # Caddy refuses an address with a closing slash.
    command: [sh, -c, 'exec caddy reverse-proxy --from "$${PUBLIC_URL%/}" --to web:8000']
    environment:
      PUBLIC_URL: ${PLAYBOOK_DESK_PUBLIC_URL}
    ports: ["80:80", "443:443"]
    volumes:
      - certificates:/data
    depends_on:
      web: { condition: service_healthy }
  postgres:
    image: postgres:17
    # The last two keep users' text out of the log.
    command: postgres -c max_connections=200 -c log_min_error_statement=panic -c log_error_verbosity=terse
    restart: unless-stopped
    environment:
      POSTGRES_USER: desk
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, desk]
      interval: 2s
      retries: 30
  redis:
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --save, ""] # jobs are in Postgres, and a lost message is sent again
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 2s
      retries: 30

networks:
  default:
    ipam:
      config:
        - subnet: 172.29.71.0/24

volumes:
  certificates:
  database:
  models:
