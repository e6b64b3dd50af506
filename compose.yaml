# Three nodes with TLS, published on this machine's loopback. See docs/install.md.
#
#   docker compose up --detach --wait n1 n2 n3
#   docker compose run --rm admin status
name: raftmq

x-container: &container
  build: .
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-node: &node
  <<: *container
  restart: unless-stopped
  stop_grace_period: 30s
  depends_on:
    certs: {condition: service_completed_successfully}

x-settings: &settings
  RAFTMQ_PEERS: n1=n1:2414,n2=n2:2414,n3=n3:2414
  RAFTMQ_TLS: /tls

services:
  # Makes the certificates once, and hands each holder its own. Only this
  # service sees the CA's key. It is root so that it can give files away.
  certs:
    <<: *container
    user: root
    cap_add: [CHOWN, DAC_OVERRIDE, FOWNER]
    network_mode: none
    healthcheck: {disable: true}
    entrypoint: [sh, -ec]
    command:
      - |
        cd /ca
        if [ ! -d certs ]; then
          rm -rf new
          raftmq certs init new n1=n1 n2=n2 n3=n3
          mv new certs
        fi
        for holder in n1 n2 n3 admin; do
          install -C -o raftmq -g raftmq -m 600 certs/$$holder/* /tls/$$holder
        done
    volumes: ["ca:/ca", "n1-tls:/tls/n1", "n2-tls:/tls/n2", "n3-tls:/tls/n3", "admin-tls:/tls/admin"]

  n1:
    <<: *node
    environment: {<<: *settings, RAFTMQ_NAME: n1}
    ports: ["127.0.0.1:1414:1414"]
    volumes: ["n1-data:/var/lib/raftmq", "n1-tls:/tls:ro"]

  n2:
    <<: *node
    environment: {<<: *settings, RAFTMQ_NAME: n2}
    ports: ["127.0.0.1:1415:1414"]
    volumes: ["n2-data:/var/lib/raftmq", "n2-tls:/tls:ro"]

  n3:
    <<: *node
    environment: {<<: *settings, RAFTMQ_NAME: n3}
    ports: ["127.0.0.1:1416:1414"]
    volumes: ["n3-data:/var/lib/raftmq", "n3-tls:/tls:ro"]

  # The command line, as the first administrator. `up` does not start it.
  admin:
    <<: *container
    profiles: [tools]
    healthcheck: {disable: true}
    command: [status]
    environment:
      RAFTMQ_SERVER: n1:1414,n2:1414,n3:1414
      RAFTMQ_TLS: /tls
    volumes: ["admin-tls:/tls:ro"]

volumes:
  ca:
  admin-tls:
  n1-tls:
  n2-tls:
  n3-tls:
  n1-data:
  n2-data:
  n3-data:
