version: "2"

run:
  build-tags: [pbs, faults, managed, bench, systemd]
  allow-serial-runners: true

linters:
  default: standard # errcheck, govet, ineffassign, staticcheck, unused
  enable:
    - bidichk
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - forbidigo
    - gocheckcompilerdirectives
    - gocritic
    - intrange
    - lll
    - nilnesserr
    - nolintlint
    - reassign
    - revive
    - unconvert
    - usestdlibvars
    - wastedassign
  settings:
    # The model and what computes on it are plain functions and state. They import only each other, and
    # those parts of the standard library that reach no file, network or log.
    depguard:
      rules:
        pure:
          list-mode: strict
          files:
            - "!$test"
            - "**/internal/budget/*.go"
            - "**/internal/job/*.go"
            - "**/internal/job/document/*.go"
            - "**/internal/lib/floatsum/*.go"
            - "**/internal/lib/jsonappend/*.go"
            - "**/internal/lib/recent/*.go"
            - "**/internal/nodeclass/*.go"
            - "**/internal/nodeclass/hostpattern/*.go"
            - "**/internal/pbs/accounting/*.go"
            - "**/internal/policy/*.go"
            - "**/internal/policy/limits/*.go"
            - "**/internal/tariff/*.go"
            - "**/internal/wire/*.go"
            - "**/processors/internal/core/*.go"
            - "**/processors/internal/edh/*.go"
            - "**/processors/internal/pricing/*.go"
            - "**/processors/internal/runs/*.go"
            - "**/processors/internal/spend/*.go"
            - "**/processors/internal/usage/*.go"
            - "**/schemas/*.go"
            - "**/sinks/qalter/internal/plan/*.go"
          allow:
            - bytes
            - cmp
            - container/
            - crypto/sha256
            - embed
            - encoding
            - errors
            - fmt
            - go/
            - hash/
            - io$
            - iter
            - maps
            - math
            - net/netip$
            - reflect
            - regexp
            - slices
            - strconv
            - strings
            - sync
            - time
            - unicode
            - unique
            - unsafe
            - github.com/qstream-hpc/qstream/internal/budget$
            - github.com/qstream-hpc/qstream/internal/job$
            - github.com/qstream-hpc/qstream/internal/job/document$
            - github.com/qstream-hpc/qstream/internal/lib/floatsum$
            - github.com/qstream-hpc/qstream/internal/lib/jsonappend$
            - github.com/qstream-hpc/qstream/internal/lib/recent$
            - github.com/qstream-hpc/qstream/internal/nodeclass$
            - github.com/qstream-hpc/qstream/internal/nodeclass/hostpattern$
            - github.com/qstream-hpc/qstream/internal/pbs/accounting$
            - github.com/qstream-hpc/qstream/internal/policy$
            - github.com/qstream-hpc/qstream/internal/policy/limits$
            - github.com/qstream-hpc/qstream/internal/tariff$
            - github.com/qstream-hpc/qstream/internal/wire$
            - github.com/qstream-hpc/qstream/processors/internal/core$
            - github.com/qstream-hpc/qstream/processors/internal/edh$
            - github.com/qstream-hpc/qstream/processors/internal/pricing$
            - github.com/qstream-hpc/qstream/processors/internal/runs$
            - github.com/qstream-hpc/qstream/processors/internal/spend$
            - github.com/qstream-hpc/qstream/processors/internal/usage$
            - github.com/qstream-hpc/qstream/schemas$
            - github.com/qstream-hpc/qstream/sinks/qalter/internal/plan$
    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^time\.(Now|Since|Until|Sleep|After|AfterFunc|Tick|NewTimer|NewTicker)$
          msg: a pure package is told the time
        - pattern: ^fmt\.(Print|Scan)
          msg: a pure package does no I/O
    errcheck:
      # Messages to a terminal or a client that has gone have nowhere to report their failure.
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    lll:
      line-length: 120
      tab-width: 4
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      rules:
        - name: context-as-argument
          arguments: [{ allowTypesBefore: "*testing.T,*testing.B,testing.TB" }]
        - name: error-naming
        - name: error-return
        - name: indent-error-flow
        - name: package-comments
        - name: receiver-naming
        - name: superfluous-else
        - name: time-equal
        - name: unreachable-code
        - name: var-naming
  exclusions:
    presets: [std-error-handling]
    rules:
      - linters: [forbidigo]
        path: _test\.go$
      - linters: [forbidigo]
        path-except: (/|^)(budget|spend|job|document|nodeclass|hostpattern|accounting|policy|limits|tariff|wire|jsonappend|recent|core|edh|pricing|runs|usage|plan|schemas)/[^/]+$

formatters:
  enable: [gofmt, goimports]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
