# The whole pipeline on one host, for a trial: docker compose -f deploy/compose.yaml up --build
# Nothing here has a password, so the ports are published on loopback only.
# LOGS, PRICES, CLUSTER and TIMEZONE replace the sample with a site's own.
name: qstream

services:
  qstream:
    build: { context: .., dockerfile: deploy/Dockerfile }
    command: [run]
    environment:
      QSTREAM_LOGS: /logs
      QSTREAM_PRICES: /prices.csv
      QSTREAM_CLUSTER: ${CLUSTER:-sample}
      QSTREAM_TIMEZONE: ${TIMEZONE:-UTC}
      QSTREAM_BROKERS: kafka:9092
      QSTREAM_OPENSEARCH_URL: http://opensearch:9200
      QSTREAM_SNAPSHOTS_ENABLED: "false"
      QSTREAM_LISTEN: ":8470"
    volumes:
      - ${LOGS:-../examples/logs}:/logs:ro
      - ${PRICES:-../examples/prices.csv}:/prices.csv:ro
    ports: ["127.0.0.1:8470:8470"]
    read_only: true
    cap_drop: [ALL]
    restart: unless-stopped
    depends_on:
      kafka: { condition: service_healthy }
      opensearch: { condition: service_healthy }

  kafka:
    image: apache/kafka:4.1.0
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://localhost:9093,HOST://:29092
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092,HOST://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,HOST:PLAINTEXT
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
    volumes: ["kafka:/var/lib/kafka/data"]
    ports: ["127.0.0.1:9092:29092"]
    restart: unless-stopped
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-broker-api-versions.sh, --bootstrap-server, "kafka:9092"]
      interval: 10s
      timeout: 20s
      retries: 30

  opensearch:
    image: opensearchproject/opensearch:2.19.1
    environment:
      discovery.type: single-node
      DISABLE_INSTALL_DEMO_CONFIG: "true"
      DISABLE_SECURITY_PLUGIN: "true"
      OPENSEARCH_JAVA_OPTS: -Xms1g -Xmx1g
    volumes: ["opensearch:/usr/share/opensearch/data"]
    ports: ["127.0.0.1:9200:9200"]
    restart: unless-stopped
    healthcheck:
      test: [CMD, curl, --fail, --silent, "http://localhost:9200/_cluster/health?wait_for_status=yellow"]
      interval: 10s
      retries: 30

  dashboards:
    image: opensearchproject/opensearch-dashboards:2.19.1
    environment:
      OPENSEARCH_HOSTS: '["http://opensearch:9200"]'
      DISABLE_SECURITY_DASHBOARDS_PLUGIN: "true"
    ports: ["127.0.0.1:5601:5601"]
    restart: unless-stopped
    depends_on:
      opensearch: { condition: service_healthy }
    healthcheck:
      test: [CMD, curl, --fail, --silent, "http://localhost:5601/api/status"]
      interval: 10s
      retries: 30

  # Objects that exist already are left as they are.
  import-dashboard:
    image: opensearchproject/opensearch-dashboards:2.19.1
    entrypoint: [curl, --fail, --silent, --show-error, --header, "osd-xsrf: true", --form, file=@/qstream.ndjson]
    command: ["http://dashboards:5601/api/saved_objects/_import"]
    volumes: ["./dashboards/qstream.ndjson:/qstream.ndjson:ro"]
    depends_on:
      dashboards: { condition: service_healthy }

volumes:
  kafka:
  opensearch:
