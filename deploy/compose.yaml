# A cluster that builds one pack, a store for its builds, and two replicas that serve it. See docs/reference/deployment.md.
name: sense

x-sense: &sense
  image: sense
  build: ..
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped

x-builder: &builder
  <<: *sense
  environment: &builder-environment
    SENSE_BROKER: redis://broker:6379/0
    SENSE_PACKS: /packs/${PACK:-demo}
  volumes: ["built:/data", "${PACKS_FOLDER:-../packs}:/packs:ro"]
  networks: [building]
  depends_on: [broker]

x-store-keys: &store-keys
  AWS_ACCESS_KEY_ID: sense
  AWS_SECRET_ACCESS_KEY: ${STORE_SECRET:?Set STORE_SECRET to a long random text}

x-mover: &mover
  <<: *sense
  environment:
    <<: *store-keys
    AWS_ENDPOINT_URL: http://store:8333
    AWS_REGION: us-east-1
  networks: [storing]
  depends_on:
    store: {condition: service_healthy}

x-replica: &replica
  <<: *sense
  command: >-
    serve ${PACK:-demo} --transport http --host 0.0.0.0 --tokens /tokens/tokens.json
    --allow-host ${PUBLIC_HOST:-localhost} --drain 5
  environment:
    SENSE_STATE_URL: redis://state:6379/0
  volumes: ["served:/data:ro", "tokens:/tokens:ro"]
  networks: [serving]
  depends_on: [state]
  stop_grace_period: 30s

x-valkey: &valkey
  image: valkey/valkey:9.1
  command: valkey-server --appendonly yes --appendfsync always --maxmemory-policy noeviction
  restart: unless-stopped

services:
  dagster:
    <<: *builder
    command: ui --host 0.0.0.0
    environment:
      <<: *builder-environment
      SENSE_UI_PASSWORD: ${UI_PASSWORD:?Set UI_PASSWORD to a random text of at least 16 characters}
    ports: ["127.0.0.1:3000:3000"]

  worker:
    <<: *builder
    command: worker
    deploy: {replicas: 2}

  # Apart from the replicas' Valkey, since whoever can write to the broker can run code on the workers.
  broker:
    <<: *valkey
    volumes: ["broker:/data"]
    networks: [building]

  pusher:
    <<: *mover
    # A push reads the whole build, so it waits for the pointer to change.
    entrypoint:
      - sh
      - -c
      - >-
        while true; do live=$$(cat "$$SENSE_HOME/packs/$$0/live.json" 2>/dev/null);
        [ "$$live" = "$$pushed" ] || { sense push "$$0" s3://builds/sense --prune && pushed=$$live; }; sleep 10; done
      - ${PACK:-demo}
    volumes: ["built:/data"]

  store:
    image: chrislusf/seaweedfs:4.18
    # Only the S3 port asks for keys, so the others stay on loopback.
    command: server -dir=/data -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.volumeSizeLimitMB=1000 -s3 -s3.ip.bind=0.0.0.0
    environment: *store-keys
    volumes: ["store:/data"]
    networks: [storing]
    restart: unless-stopped
    # Healthy once the bucket is there. Until then, each check asks for it.
    healthcheck:
      test: >-
        ask() { echo "$$1" | weed shell -master=127.0.0.1:9333; };
        ask s3.bucket.list | grep -qw builds || { ask 's3.bucket.create -name builds'; false; }
      interval: 10s
      retries: 10

  follower:
    <<: *mover
    command: pull ${PACK:-demo} s3://builds/sense --follow
    volumes: ["served:/data"]

  replica-1: *replica
  replica-2: *replica

  state:
    <<: *valkey
    volumes: ["state:/data"]
    networks: [serving]

  balancer:
    image: traefik:v3.7
    command: >-
      --entryPoints.mcp.address=:3510 --providers.file.filename=/etc/balancer.yaml --global.checkNewVersion=false
    volumes: ["./balancer.yaml:/etc/balancer.yaml:ro"]
    ports: ["127.0.0.1:3510:3510"]
    networks: [serving]
    user: "10001"
    read_only: true
    restart: unless-stopped

  # docker compose run --rm token SUBJECT PACK
  token:
    <<: *sense
    entrypoint: [sense, token, /tokens/tokens.json]
    volumes: ["tokens:/tokens"]
    network_mode: none
    restart: "no"
    profiles: [tools]

networks: {building: {}, storing: {}, serving: {}}
volumes: {built: {}, broker: {}, store: {}, served: {}, state: {}, tokens: {}}
