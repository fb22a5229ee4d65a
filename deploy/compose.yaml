# Three coordinators, workers and S3 on one machine. See docs/guides/deploying.md.
name: sheaf

x-sheaf: &sheaf
  image: sheaf
  pull_policy: never
  # The owner of the files in conf/, which nobody else may read.
  user: "${SHEAF_UID:-1000}"
  init: true

x-coordinator: &coordinator
  <<: *sheaf
  command: [coordinator, --cluster, /run/secrets/cluster.yaml, --data-dir, /var/lib/sheaf/data, --metrics-addr, ":9707"]
  restart: unless-stopped
  stop_grace_period: 30s

# No port is published, so only these containers can use these.
x-s3: &s3
  AWS_ENDPOINT_URL: http://s3:8333
  AWS_ACCESS_KEY_ID: sheaf
  AWS_SECRET_ACCESS_KEY: only-for-this-machine
  AWS_EC2_METADATA_DISABLED: "true"

services:
  c1:
    <<: *coordinator
    secrets: [{source: c1, target: cluster.yaml}]
    volumes: [c1:/var/lib/sheaf]
  c2:
    <<: *coordinator
    secrets: [{source: c2, target: cluster.yaml}]
    volumes: [c2:/var/lib/sheaf]
  c3:
    <<: *coordinator
    secrets: [{source: c3, target: cluster.yaml}]
    volumes: [c3:/var/lib/sheaf]

  worker:
    <<: *sheaf
    command: [worker, --cluster, /run/secrets/cluster.yaml, --scratch, /var/cache/sheaf/scratch, --slots, "2", --metrics-addr, ":9707"]
    environment: *s3
    secrets: [{source: worker, target: cluster.yaml}]
    volumes: [/var/cache/sheaf]
    scale: 2
    restart: unless-stopped
    stop_grace_period: 75s

  client:
    <<: *sheaf
    profiles: [client]
    environment:
      <<: *s3
      SHEAF_CLUSTER: /run/secrets/cluster.yaml
    secrets: [{source: client, target: cluster.yaml}]

  s3:
    image: chrislusf/seaweedfs:4.18
    entrypoint: [weed]
    command: [server, -dir=/var/tmp, -ip=s3, -s3, -master.telemetry=false, -master.volumeSizeLimitMB=1024, -volume.max=100]
    environment: *s3
    volumes: [s3:/var/tmp]
    restart: unless-stopped
  bucket:
    image: chrislusf/seaweedfs:4.18
    entrypoint: [sh, -c]
    command:
      - until printf 's3.bucket.create -name sheaf\ns3.bucket.list\n' | weed shell -master=s3:9333 | grep 'sheaf.*size'; do sleep 1; done
    depends_on: [s3]

secrets:
  c1: {file: conf/c1.yaml}
  c2: {file: conf/c2.yaml}
  c3: {file: conf/c3.yaml}
  worker: {file: conf/worker.yaml}
  client: {file: conf/client.yaml}

volumes: {c1: {}, c2: {}, c3: {}, s3: {}}
