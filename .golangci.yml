version: "2"
linters:
  enable: [depguard, errorlint, gocritic, misspell, nilerr, nolintlint, revive, unconvert, unparam, usetesting]
  exclusions:
    presets: [std-error-handling, comments]
  settings:
    gocritic:
      disable-all: true
      enabled-checks: [initClause] # A call in the header of an if or a switch hides from the reader.
    depguard:
      rules:
        # The layers, from the bottom up. Each lists all of Sheaf that it may import, so no import points upward.
        model:
          files: ["**/internal/model/**", "!$test"]
          list-mode: lax
          deny: &sheaf [{pkg: github.com/sheaf-mr/sheaf, desc: this layer may not import that one}]
          allow:
            - github.com/sheaf-mr/sheaf/internal/model
        system:
          files: ["**/internal/system/**", "!$test"]
          list-mode: lax
          deny: *sheaf
          allow:
            - github.com/sheaf-mr/sheaf/internal/model
            - github.com/sheaf-mr/sheaf/internal/system
        sched:
          files: ["**/internal/sched/**", "!$test"]
          list-mode: lax
          deny: *sheaf
          allow:
            - github.com/sheaf-mr/sheaf/internal/model
            - github.com/sheaf-mr/sheaf/internal/sched
        child:
          files: ["**/internal/child/**", "!$test"]
          list-mode: lax
          deny: *sheaf
          allow:
            - github.com/sheaf-mr/sheaf/internal/model
            - github.com/sheaf-mr/sheaf/internal/system
            - github.com/sheaf-mr/sheaf/internal/child
        engine:
          files: ["**/internal/engine/**", "!$test"]
          list-mode: lax
          deny: *sheaf
          allow:
            - github.com/sheaf-mr/sheaf/internal/model
            - github.com/sheaf-mr/sheaf/internal/system
            - github.com/sheaf-mr/sheaf/internal/child
            - github.com/sheaf-mr/sheaf/internal/engine
        mr:
          files: ["**/mr/**", "!**/mr/mrtest/**", "!$test"]
          list-mode: lax
          deny: *sheaf
          allow:
            - github.com/sheaf-mr/sheaf/internal/model
            - github.com/sheaf-mr/sheaf/internal/child
            - github.com/sheaf-mr/sheaf/internal/engine
            - github.com/sheaf-mr/sheaf/mr
        storage:
          files: ["**/internal/storage/**", "!$test"]
          list-mode: lax
          deny: *sheaf
          allow:
            - github.com/sheaf-mr/sheaf/internal/model
            - github.com/sheaf-mr/sheaf/internal/system
            - github.com/sheaf-mr/sheaf/internal/engine
            - github.com/sheaf-mr/sheaf/internal/storage
        program:
          files: ["**/internal/program/**", "!$test"]
          list-mode: lax
          deny: *sheaf
          allow:
            - github.com/sheaf-mr/sheaf/internal/model
            - github.com/sheaf-mr/sheaf/internal/system
            - github.com/sheaf-mr/sheaf/internal/child
            - github.com/sheaf-mr/sheaf/internal/engine
            - github.com/sheaf-mr/sheaf/mr
            - github.com/sheaf-mr/sheaf/internal/program
            - github.com/sheaf-mr/sheaf/python
        cluster:
          files: ["**/internal/cluster/**", "!$test"]
          list-mode: lax
          deny: *sheaf
          allow:
            - github.com/sheaf-mr/sheaf/internal/model
            - github.com/sheaf-mr/sheaf/internal/system
            - github.com/sheaf-mr/sheaf/internal/engine
            - github.com/sheaf-mr/sheaf/internal/cluster
        store:
          files: ["**/store/**", "!$test"]
          list-mode: lax
          deny: *sheaf
          allow:
            - github.com/sheaf-mr/sheaf/internal/model
            - github.com/sheaf-mr/sheaf/internal/system
            - github.com/sheaf-mr/sheaf/internal/cluster
            - github.com/sheaf-mr/sheaf/store
        coord:
          files: ["**/coord/**", "!$test"]
          list-mode: lax
          deny: *sheaf
          allow:
            - github.com/sheaf-mr/sheaf/internal/model
            - github.com/sheaf-mr/sheaf/internal/system
            - github.com/sheaf-mr/sheaf/internal/sched
            - github.com/sheaf-mr/sheaf/internal/cluster
            - github.com/sheaf-mr/sheaf/store
            - github.com/sheaf-mr/sheaf/coord
        worker:
          files: ["**/worker/**", "!$test"]
          list-mode: lax
          deny: *sheaf
          allow:
            - github.com/sheaf-mr/sheaf/internal/model
            - github.com/sheaf-mr/sheaf/internal/system
            - github.com/sheaf-mr/sheaf/internal/sched
            - github.com/sheaf-mr/sheaf/internal/child
            - github.com/sheaf-mr/sheaf/internal/engine
            - github.com/sheaf-mr/sheaf/internal/storage
            - github.com/sheaf-mr/sheaf/internal/cluster
            - github.com/sheaf-mr/sheaf/worker
        server:
          files: ["**/internal/server/**", "!$test"]
          list-mode: lax
          deny: *sheaf
          allow:
            - github.com/sheaf-mr/sheaf/internal/model
            - github.com/sheaf-mr/sheaf/internal/system
            - github.com/sheaf-mr/sheaf/internal/cluster
            - github.com/sheaf-mr/sheaf/store
            - github.com/sheaf-mr/sheaf/coord
            - github.com/sheaf-mr/sheaf/internal/server
        client:
          files: ["**/internal/client/**", "!$test"]
          list-mode: lax
          deny: *sheaf
          allow:
            - github.com/sheaf-mr/sheaf/internal/model
            - github.com/sheaf-mr/sheaf/internal/system
            - github.com/sheaf-mr/sheaf/internal/child
            - github.com/sheaf-mr/sheaf/internal/engine
            - github.com/sheaf-mr/sheaf/internal/storage
            - github.com/sheaf-mr/sheaf/internal/program
            - github.com/sheaf-mr/sheaf/internal/sched$
            - github.com/sheaf-mr/sheaf/internal/cluster
            - github.com/sheaf-mr/sheaf/store
            - github.com/sheaf-mr/sheaf/coord
            - github.com/sheaf-mr/sheaf/worker
            - github.com/sheaf-mr/sheaf/internal/client
        mrtest:
          files: ["**/mr/mrtest/**", "!$test"]
          list-mode: lax
          deny: *sheaf
          allow:
            - github.com/sheaf-mr/sheaf/internal/model
            - github.com/sheaf-mr/sheaf/internal/child
            - github.com/sheaf-mr/sheaf/internal/engine
            - github.com/sheaf-mr/sheaf/mr
            - github.com/sheaf-mr/sheaf/internal/client/plan/chain
            - github.com/sheaf-mr/sheaf/internal/client/plan/graph
        compat:
          files: ["**/internal/compat/**", "!$test"]
          list-mode: lax
          deny: *sheaf
          allow:
            - github.com/sheaf-mr/sheaf/internal/model
            - github.com/sheaf-mr/sheaf/internal/system
            - github.com/sheaf-mr/sheaf/internal/child
            - github.com/sheaf-mr/sheaf/internal/engine
            - github.com/sheaf-mr/sheaf/internal/storage
            - github.com/sheaf-mr/sheaf/internal/program
            - github.com/sheaf-mr/sheaf/internal/cluster
            - github.com/sheaf-mr/sheaf/store
            - github.com/sheaf-mr/sheaf/coord
            - github.com/sheaf-mr/sheaf/worker
            - github.com/sheaf-mr/sheaf/internal/client
            - github.com/sheaf-mr/sheaf/internal/compat
        cli:
          files: ["**/internal/cli/**", "!$test"]
          list-mode: lax
          deny: *sheaf
          allow:
            - github.com/sheaf-mr/sheaf/internal/model
            - github.com/sheaf-mr/sheaf/internal/system
            - github.com/sheaf-mr/sheaf/internal/engine
            - github.com/sheaf-mr/sheaf/internal/storage
            - github.com/sheaf-mr/sheaf/internal/program
            - github.com/sheaf-mr/sheaf/internal/cluster
            - github.com/sheaf-mr/sheaf/worker
            - github.com/sheaf-mr/sheaf/store
            - github.com/sheaf-mr/sheaf/internal/server
            - github.com/sheaf-mr/sheaf/internal/client
            - github.com/sheaf-mr/sheaf/internal/compat
            - github.com/sheaf-mr/sheaf/internal/cli

        # What the layers alone do not rule out.
        only-store-knows-etcd:
          files: ["!**/store/**", "!$test"]
          deny:
            - {pkg: go.etcd.io, desc: only store imports etcd}
        every-log-line-is-hclog:
          deny:
            - {pkg: log$, desc: log through go-hclog}
            - {pkg: log/slog, desc: log through go-hclog}
        slurm-knows-no-store:
          files: ["**/internal/client/slurm/**", "!$test"]
          deny:
            - {pkg: github.com/sheaf-mr/sheaf/store, desc: the job's state belongs to package local}
            - {pkg: github.com/sheaf-mr/sheaf/coord, desc: the job's state belongs to package local}
        pki-stands-alone:
          files: ["**/internal/cluster/pki/*.go", "!$test"]
          list-mode: strict
          allow: [$gostd]
        decisions-are-pure:
          files: ["**/internal/sched/**", "!$test"]
          list-mode: strict
          allow: [cmp$, container/, errors$, fmt$, iter$, maps$, math$, slices$, strings$, time$,
            github.com/dustin/go-humanize$, google.golang.org/protobuf/proto$,
            github.com/sheaf-mr/sheaf/internal/model$, github.com/sheaf-mr/sheaf/internal/sched]
        job-binaries-stay-small:
          files: ["**/mr/**", "**/internal/engine/**", "**/internal/child/**", "!$test"]
          deny:
            - {pkg: connectrpc.com, desc: a child speaks no RPC}
            - {pkg: github.com/minio, desc: storage belongs to the worker}
            - {pkg: github.com/aws, desc: storage belongs to the worker}
        builtins-use-only-mr:
          files: ["**/internal/program/builtin/**", "**/examples/**", "!$test"]
          list-mode: strict
          allow: [$gostd, golang.org/x/sys/cpu$, github.com/sheaf-mr/sheaf/mr$, github.com/sheaf-mr/sheaf/mr/rows$]
formatters:
  enable: [gofmt, goimports]
