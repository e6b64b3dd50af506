version: "2"
linters:
  default: standard
  enable:
    - errorlint
    - misspell
    - revive
    - unconvert
    - unparam
  settings:
    revive:
      rules:
        - name: exported
          arguments: [disableStutteringCheck]
  exclusions:
    presets:
      - std-error-handling
    rules:
      # Doc comments are required of what other modules can import.
      - linters: [revive]
        path-except: ^(client|mq|commands|fsm|cluster|snapshot|projections)/
      # Command.Kind has the one comment for all of these.
      - linters: [revive]
        text: exported method \w+\.Kind should have comment
run:
  # .ci/run's `go vet` covers the few files that this tag leaves out.
  build-tags:
    - faults
