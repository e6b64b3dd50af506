# `make dist` builds a release into dist/. See docs/install.md.

# The checkout's tag, such as v1.2.0; or else 0.0.0, with the commit's time and id.
ifndef VERSION
VERSION := $(shell git describe --tags --match 'v[0-9]*' --dirty 2>/dev/null || \
	TZ=UTC git log -1 --format=0.0.0-%cd-%h --date=format-local:%Y%m%d%H%M%S 2>/dev/null || echo 0.0.0)
endif
PLATFORMS ?= linux-amd64 linux-arm64 darwin-amd64 darwin-arm64
TAR ?= tar
SHA256 ?= sha256sum

version := $(VERSION:v%=%)
archives := $(PLATFORMS:%=raftmq-$(version)-%.tar.gz)
debian_archs := $(patsubst linux-%,%,$(filter linux-%,$(PLATFORMS)))
packages := $(debian_archs:%=raftmq_$(version)_%.deb)

# What runs on this machine is built like the release, so that they share Go's cache.
export CGO_ENABLED := 0
go_flags := -trimpath -ldflags '-s -w -X raftmq/internal/cli.release=$(version)'
nfpm := go run -trimpath github.com/goreleaser/nfpm/v2/cmd/nfpm@v2.48.0

stages := $(PLATFORMS:%=stage-%)
stage = dist/stage/raftmq-$(version)-$*
target = GOOS=$(word 1,$(subst -, ,$*)) GOARCH=$(word 2,$(subst -, ,$*))
.PHONY: dist clean completions $(stages)

dist: $(addprefix dist/,$(archives) $(packages))
	cd dist && $(SHA256) $(archives) $(packages) >SHA256SUMS
	rm -r dist/stage

clean:
	rm -rf dist

completions:
	mkdir -p dist/stage/completions
	go build $(go_flags) -o dist/stage/raftmq ./cmd/raftmq
	set -e; for shell in bash zsh fish; do dist/stage/raftmq completion $$shell >dist/stage/completions/raftmq.$$shell; done

# A stage is what an archive holds, and what a package is made from.
$(stages): stage-%: completions
	rm -rf $(stage)
	mkdir -p $(stage)/bin $(stage)/ibm
	$(target) go build $(go_flags) -o $(stage)/bin/raftmq ./cmd/raftmq
	$(target) go build $(go_flags) -o $(stage)/bin/raftmq-node ./cmd/node
	set -e; for name in $$(cat packaging/ibm-programs); do ln -s ../bin/raftmq $(stage)/ibm/$$name; done
	cp -R README.md docs dist/stage/completions $(stage)
	chmod -R u=rwX,go=rX $(stage)

dist/raftmq-$(version)-%.tar.gz: stage-%
	$(TAR) --owner=0 --group=0 -C dist/stage -czf $@ $(notdir $(stage))

dist/raftmq_$(version)_%.deb: stage-linux-%
	ARCH=$* VERSION=$(version) STAGE=dist/stage/raftmq-$(version)-linux-$* \
		$(nfpm) package --config packaging/debian/nfpm.yaml --target $@
