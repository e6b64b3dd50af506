# The Debian package. The Makefile sets ARCH, VERSION and STAGE.
name: raftmq
arch: ${ARCH}
version: ${VERSION}
# Taken as it is, so that a commit after a tag sorts after that tag.
version_schema: none
section: net
priority: optional
maintainer: The raftmq project
description: |-
  transactional message broker with IBM MQ's model, on a Raft log
  The server, its command line, and stand-ins for IBM's programs in
  /usr/lib/raftmq/ibm. raftmq is independent of IBM.
depends:
  - passwd
umask: 0o022
contents:
  - {src: "${STAGE}/bin/raftmq", dst: /usr/bin/raftmq, expand: true}
  - {src: "${STAGE}/bin/raftmq-node", dst: /usr/bin/raftmq-node, expand: true}
  # Off the PATH, so that they never hide IBM's own. Each points at ../bin/raftmq.
  - {src: "${STAGE}/ibm", dst: /usr/lib/raftmq/ibm, type: tree, expand: true}
  - {src: /usr/bin/raftmq, dst: /usr/lib/raftmq/bin/raftmq, type: symlink}
  - {src: "${STAGE}/completions/raftmq.bash", dst: /usr/share/bash-completion/completions/raftmq, expand: true}
  - {src: "${STAGE}/completions/raftmq.zsh", dst: /usr/share/zsh/vendor-completions/_raftmq, expand: true}
  - {src: "${STAGE}/completions/raftmq.fish", dst: /usr/share/fish/vendor_completions.d/raftmq.fish, expand: true}
  - {src: "${STAGE}/README.md", dst: /usr/share/doc/raftmq/README.md, expand: true}
  - {src: "${STAGE}/docs", dst: /usr/share/doc/raftmq/docs, type: tree, expand: true}
  - {src: packaging/debian/raftmq.service, dst: /lib/systemd/system/raftmq.service, file_info: {mode: 0644}}
  - {src: packaging/debian/raftmq.env, dst: /etc/raftmq/raftmq.env, type: config, file_info: {mode: 0644}}
scripts:
  postinstall: packaging/debian/postinst
  preremove: packaging/debian/prerm
  postremove: packaging/debian/postrm
