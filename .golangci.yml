version: "2"
run:
  build-tags: [agents, packages]
linters:
  default: standard
  enable: [copyloopvar, errorlint, gocritic, misspell, nolintlint, revive, unconvert, unparam, usestdlibvars]
  settings:
    revive:
      rules:
        - name: exported
        - name: package-comments
        - name: context-as-argument
          arguments: [{ allowTypesBefore: "*testing.T" }]
        - name: error-return
        - name: indent-error-flow
        - name: receiver-naming
        - name: var-naming
  exclusions:
    presets: [std-error-handling]
    rules:
      # The documented interface says what the methods of these small types do.
      - linters: [revive]
        text: 'exported method \w+\.EventType should have comment'
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/threadls/threadls]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
