# docker compose up -d --wait
# docker compose exec gateway memory-gateway client url default
#
# Settings go in .env: start from deploy/example.env. docs/self-hosting.md describes the profiles.
name: memory-gateway

x-hardened: &hardened
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging:
    driver: local

services:
  gateway:
    <<: *hardened
    build:
      context: .
      dockerfile: deploy/Dockerfile
    init: true
    env_file:
      - path: .env
        required: false
    environment:
      # These suit the image and the other containers, whatever .env says.
      MEMORY_GATEWAY_HOME: /data
      MEMORY_GATEWAY_HOST: 0.0.0.0
      MEMORY_GATEWAY_PORT: "8765"
      MEMORY_GATEWAY_METRICS_HOST: 0.0.0.0
      MEMORY_GATEWAY_METRICS_PORT: "9464"
      MEMORY_GATEWAY_IN_CONTAINER: "on"
      MEMORY_GATEWAY_SHOW_URL: "off"
      MEMORY_GATEWAY_PUBLIC_URL: ${MEMORY_GATEWAY_PUBLIC_URL:-http://127.0.0.1:${GATEWAY_PORT:-8765}}
      MEMORY_GATEWAY_REPLICA_URL: ${MEMORY_GATEWAY_REPLICA_URL:-file:///replica}
      # Docker takes its networks from these ranges, and only they reach the port.
      MEMORY_GATEWAY_TRUSTED_PROXIES: ${MEMORY_GATEWAY_TRUSTED_PROXIES:-10.0.0.0/8,172.16.0.0/12,192.168.0.0/16}
    ports: ["127.0.0.1:${GATEWAY_PORT:-8765}:8765"]
    volumes:
      - data:/data
      - replica:/replica
      - models:/models
    tmpfs: [/tmp]
    # Time for the last changes to reach the replica.
    stop_grace_period: 30s

  tunnel:
    <<: *hardened
    profiles: [tunnel]
    image: cloudflare/cloudflared:latest
    command: [tunnel, --no-autoupdate, run]
    environment:
      TUNNEL_TOKEN: ${TUNNEL_TOKEN:-}
      # At other levels it logs the path of each failed request, and a secret URL's path is the token.
      TUNNEL_LOGLEVEL: ${TUNNEL_LOGLEVEL:-fatal}
    depends_on: [gateway]

  tailscale:
    <<: *hardened
    profiles: [tailscale]
    image: tailscale/tailscale:stable
    environment:
      TS_AUTHKEY: ${TS_AUTHKEY:-}
      TS_AUTH_ONCE: "true"
      TS_HOSTNAME: ${TS_HOSTNAME:-memory}
      TS_USERSPACE: "true"
      # The machine's identity, and so its address, lives here.
      TS_STATE_DIR: /var/lib/tailscale
      TS_SERVE_CONFIG: /config/funnel.json
      # By default Tailscale uploads its logs.
      TS_NO_LOGS_NO_SUPPORT: "true"
    volumes:
      - ./deploy/tailscale:/config:ro
      - tailscale:/var/lib/tailscale
    tmpfs: [/tmp, /run]
    depends_on: [gateway]

  ngrok:
    <<: *hardened
    profiles: [ngrok]
    image: ngrok/ngrok:3
    # The inspector would keep every request, and a secret URL's path is the token.
    command: [http, "http://gateway:8765", "--url=${MEMORY_GATEWAY_PUBLIC_URL:-}", --inspect=false]
    environment:
      NGROK_AUTHTOKEN: ${NGROK_AUTHTOKEN:-}
    depends_on: [gateway]

  caddy:
    <<: *hardened
    profiles: [caddy]
    image: caddy:2.11
    cap_add: [NET_BIND_SERVICE]
    environment:
      SITE: ${MEMORY_GATEWAY_PUBLIC_URL:-https://localhost}
      UPSTREAMS: gateway:8765
    ports: ["80:80", "443:443", "443:443/udp"]
    volumes:
      - ./deploy/Caddyfile:/etc/caddy/Caddyfile:ro
      - certificates:/data
    tmpfs: [/config]
    depends_on: [gateway]

  prometheus:
    <<: *hardened
    profiles: [monitoring]
    image: prom/prometheus:v3.11.3
    ports: ["127.0.0.1:${PROMETHEUS_PORT:-9090}:9090"]
    volumes:
      - ./deploy/prometheus:/etc/prometheus:ro
      - prometheus:/prometheus

  grafana:
    <<: *hardened
    profiles: [monitoring]
    image: grafana/grafana:12.3.1
    environment:
      # View only and with no accounts, so there is no default password to forget.
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      # By default Grafana sends usage figures, and asks its makers for updates, news, plugins and their keys.
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      GF_NEWS_NEWS_FEED_ENABLED: "false"
      GF_PLUGINS_PREINSTALL_DISABLED: "true"
      GF_PLUGINS_PUBLIC_KEY_RETRIEVAL_DISABLED: "true"
      GF_SECURITY_DISABLE_GRAVATAR: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/memory-gateway.json
    ports: ["127.0.0.1:${GRAFANA_PORT:-3000}:3000"]
    volumes:
      - ./deploy/grafana/datasource.yaml:/etc/grafana/provisioning/datasources/prometheus.yaml:ro
      - ./deploy/grafana/provider.yaml:/etc/grafana/provisioning/dashboards/memory-gateway.yaml:ro
      - ./deploy/grafana/dashboard.json:/etc/grafana/dashboards/memory-gateway.json:ro
      - grafana:/var/lib/grafana
    tmpfs: [/tmp]
    depends_on: [prometheus]

volumes:
  data:
  replica:
  models:
  certificates:
  tailscale:
  prometheus:
  grafana:
