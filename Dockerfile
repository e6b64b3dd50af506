ARG GO_IMAGE=golang:1.26
ARG BASE_IMAGE=debian:bookworm-slim

FROM ${GO_IMAGE} AS build
WORKDIR /src
COPY . .
ARG VERSION
RUN CGO_ENABLED=0 go build -trimpath -ldflags "-s -w -X raftmq/internal/cli.release=${VERSION}" -o /raftmq ./cmd/raftmq

FROM ${BASE_IMAGE}
COPY --from=build /raftmq /usr/local/bin/raftmq
COPY packaging/container/entrypoint packaging/ibm-programs /usr/local/lib/raftmq/
# IBM's programs are where IBM's image has them, and in /usr/local/bin, which
# stays on the PATH of a login shell.
RUN set -e; \
    chmod -R a+rX /usr/local/lib/raftmq; \
    mkdir -p /opt/mqm/bin /opt/mqm/samp/bin; \
    for name in $(cat /usr/local/lib/raftmq/ibm-programs); do \
      for folder in /usr/local/bin /opt/mqm/bin /opt/mqm/samp/bin; do ln -s /usr/local/bin/raftmq "$folder/$name"; done; \
    done; \
    groupadd --gid 10001 raftmq; \
    useradd --uid 10001 --gid raftmq --create-home --shell /bin/bash raftmq; \
    install -d -o raftmq -g raftmq -m 700 /var/lib/raftmq

USER 10001:10001
WORKDIR /home/raftmq
# Commands in the container use the admin socket, which needs no login.
ENV RAFTMQ_DATA=/var/lib/raftmq RAFTMQ_SERVER=unix:/var/lib/raftmq
VOLUME /var/lib/raftmq
EXPOSE 1414 2414
HEALTHCHECK --interval=10s --timeout=5s --start-period=60s CMD ["raftmq", "status"]
ENTRYPOINT ["/bin/sh", "/usr/local/lib/raftmq/entrypoint"]
CMD ["serve"]
