# Two gateways on PostgreSQL, behind Caddy.
#
# docker compose -f deploy/compose.postgres.yaml up -d --wait
# docker compose -f deploy/compose.postgres.yaml exec gateway-1 memory-gateway client url default
#
# Settings go in deploy/.env.
name: memory-gateway-postgres

x-image: &image
  build:
    context: ..
    dockerfile: deploy/Dockerfile
    args:
      LOCK: postgres
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-gateway: &gateway
  <<: *image
  restart: unless-stopped
  init: true
  env_file:
    - path: .env
      required: false
  environment:
    MEMORY_GATEWAY_HOME: /data
    MEMORY_GATEWAY_HOST: 0.0.0.0
    MEMORY_GATEWAY_PORT: "8765"
    MEMORY_GATEWAY_METRICS_HOST: 0.0.0.0
    MEMORY_GATEWAY_METRICS_PORT: "9464"
    MEMORY_GATEWAY_SHOW_URL: "off"
    MEMORY_GATEWAY_PUBLIC_URL: ${MEMORY_GATEWAY_PUBLIC_URL:-http://127.0.0.1:${GATEWAY_PORT:-8765}}
    MEMORY_GATEWAY_TRUSTED_PROXIES: ${MEMORY_GATEWAY_TRUSTED_PROXIES:-10.0.0.0/8,172.16.0.0/12,192.168.0.0/16}
    MEMORY_GATEWAY_DATABASE_URL: postgresql://gateway@postgres/gateway
    MEMORY_GATEWAY_KEY_FILE: /keys/secret.key
    PGPASSFILE: /keys/pgpass
  volumes:
    # A node's home folder holds nothing that must last.
    - /data
    - keys:/keys
    - models:/models
  tmpfs: [/tmp]
  depends_on:
    postgres:
      condition: service_healthy

services:
  # Makes the database's password on the first run, so that no file here holds one.
  password:
    <<: *image
    network_mode: none
    entrypoint: [sh, -euc]
    command:
      - |
        umask 077
        cd /keys
        [ -s password ] || python -c 'import secrets; print(secrets.token_hex(32))' > password
        sed 's/^/*:*:*:gateway:/' password > pgpass
    volumes: ["keys:/keys"]

  postgres:
    image: pgvector/pgvector:0.8.1-pg18
    restart: unless-stopped
    environment:
      POSTGRES_USER: gateway
      POSTGRES_PASSWORD_FILE: /keys/password
    # Docker's 64 MB is too little for building a vector index.
    shm_size: 1gb
    volumes:
      - postgres:/var/lib/postgresql
      - keys:/keys:ro
    healthcheck:
      # Over TCP, since the server that runs during the first start listens only on its socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=gateway]
      interval: 2s
      retries: 60
    depends_on:
      password:
        condition: service_completed_successfully

  gateway-1: *gateway
  gateway-2: *gateway

  proxy:
    image: caddy:2.11
    restart: unless-stopped
    environment:
      SITE: ":8765"
      UPSTREAMS: gateway-1:8765 gateway-2:8765
    ports: ["127.0.0.1:${GATEWAY_PORT:-8765}:8765"]
    volumes:
      - ./Caddyfile:/etc/caddy/Caddyfile:ro
      - certificates:/data
    depends_on: [gateway-1, gateway-2]

volumes:
  keys:
  models:
  postgres:
  certificates:
