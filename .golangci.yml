version: "2"
linters:
  default: standard
  enable:
    - errorlint
    - misspell
    - unconvert
    - unparam
  exclusions:
    presets:
      - std-error-handling
run:
  # .ci/run's `go vet` covers the few files that this tag leaves out.
  build-tags:
    - faults
