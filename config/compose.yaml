# PostgreSQL, a Prefect server, two crawling machines and the curator's pages. docs/scheduling.md says how to start it.
name: linkhealth

x-image: &image
  build:
    context: ..
    dockerfile: config/Dockerfile
  init: true
  env_file:  # any other variables, such as those behind a source's credentials
    - path: ${PORTAL_FOLDER}/linkhealth.env
      required: false
  restart: unless-stopped

x-settings: &settings
  LINKHEALTH_CONFIG: /etc/linkhealth/linkhealth.toml
  LINKHEALTH_DATABASE_URL: postgresql://linkhealth@postgres/linkhealth
  PGPASSWORD: ${POSTGRES_PASSWORD:?choose a password for PostgreSQL}
  # A variable with no value is passed in only if it is set where Compose runs.
  LINKHEALTH_SERVER__TOKEN:
  LINKHEALTH_MAIL__SMTP_URL:
  LINKHEALTH_MAIL__PASSWORD:
  LINKHEALTH_MAIL__WEBHOOK_URL:
  HTTP_PROXY:
  HTTPS_PROXY:
  ALL_PROXY:
  http_proxy:
  https_proxy:
  all_proxy:
  no_proxy: prefect,${no_proxy:-${NO_PROXY:-localhost}}

x-portal: &portal
  type: bind
  source: ${PORTAL_FOLDER:?name the folder that holds linkhealth.toml, by its full path}
  target: /etc/linkhealth
  read_only: true

x-machine: &machine
  <<: *image
  environment:
    <<: *settings
    LINKHEALTH_SCHEDULE__SHARDS: "2"
    PREFECT_API_URL: http://prefect:4200/api
    PREFECT_API_AUTH_STRING: linkhealth:${PREFECT_PASSWORD:?choose a password for Prefect}
  volumes: [*portal]
  stop_grace_period: 90s  # a crawl stores its results before it ends
  depends_on:
    postgres: {condition: service_healthy}
    prefect: {condition: service_healthy}

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: linkhealth
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose a password for PostgreSQL}
    volumes: [postgres:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=linkhealth]
      interval: 5s
      retries: 20

  prefect:
    <<: *image
    env_file: []  # Prefect is given none of the portal's secrets
    command: [prefect, server, start, --host, 0.0.0.0]
    environment:
      DO_NOT_TRACK: "1"
      PREFECT_SERVER_ANALYTICS_ENABLED: "false"
      PREFECT_SERVER_API_AUTH_STRING: linkhealth:${PREFECT_PASSWORD:?choose a password for Prefect}
      PREFECT_SERVER_UI_API_URL: /api
      PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT: "false"
      PREFECT_SERVER_UI_STATIC_DIRECTORY: /tmp/prefect-pages
    ports: ["127.0.0.1:4200:4200"]
    volumes: [prefect:/var/lib/linkhealth]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:4200/api/health')"]
      interval: 10s
      retries: 20

  schedule:
    <<: *machine
    command: [linkhealth, schedule]

  worker:
    <<: *machine
    command: [linkhealth, schedule, --worker]

  serve:
    <<: *image
    command: [linkhealth, serve, --port, "8000"]
    environment:
      <<: *settings
      LINKHEALTH_SERVER__HOST: 0.0.0.0
    ports: ["127.0.0.1:8000:8000"]
    volumes: [*portal]
    depends_on:
      postgres: {condition: service_healthy}

volumes:
  postgres:
  prefect:
