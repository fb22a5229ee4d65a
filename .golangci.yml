version: "2"
linters:
  enable: [depguard, errorlint, misspell, nilerr, nolintlint, revive, unconvert, unparam, usetesting]
  exclusions:
    presets: [std-error-handling, comments]
  settings:
    depguard:
      rules:
        only-store-knows-etcd:
          files: ["!**/store/**", "!$test"]
          deny:
            - {pkg: go.etcd.io, desc: only store imports etcd}
        every-log-line-is-hclog:
          deny:
            - {pkg: log$, desc: log through go-hclog}
            - {pkg: log/slog, desc: log through go-hclog}
        model-stands-alone:
          files: ["**/internal/model/*.go"]
          deny:
            - {pkg: github.com/sheaf-mr/sheaf, desc: model imports no other package of Sheaf}
        pki-stands-alone:
          files: ["**/internal/cluster/pki/*.go", "!$test"]
          list-mode: strict
          allow: [$gostd]
        transport-knows-no-store:
          files: ["**/internal/cluster/rpc/*.go", "**/internal/cluster/clusterfile/*.go"]
          deny:
            - {pkg: github.com/sheaf-mr/sheaf/store, desc: internal/server/node joins the server to the store}
            - {pkg: github.com/sheaf-mr/sheaf/coord, desc: internal/server/node joins the server to the coordinator}
        decisions-are-pure:
          files: ["**/internal/sched/*.go", "**/internal/sched/roster/*.go", "!$test"]
          list-mode: strict
          allow: [cmp$, container/, errors$, fmt$, iter$, maps$, slices$, strings$, time$,
            google.golang.org/protobuf/proto$, github.com/sheaf-mr/sheaf/internal/model$]
        job-binaries-stay-small:
          files: ["**/mr/**", "**/internal/engine/task/**", "**/internal/engine/shuffle/**", "**/internal/engine/input/**",
            "**/internal/engine/fields/**", "**/internal/child/**", "!$test"]
          deny:
            - {pkg: connectrpc.com, desc: a child speaks no RPC}
            - {pkg: github.com/sheaf-mr/sheaf/internal/cluster/rpc, desc: a child speaks no RPC}
            - {pkg: github.com/sheaf-mr/sheaf/internal/storage, desc: storage belongs to the worker}
            - {pkg: github.com/minio, desc: storage belongs to the worker}
            - {pkg: github.com/aws, desc: storage belongs to the worker}
            - {pkg: github.com/sheaf-mr/sheaf/store, desc: a child knows no etcd}
            - {pkg: github.com/sheaf-mr/sheaf/coord, desc: a child knows no coordinator}
            - {pkg: github.com/sheaf-mr/sheaf/worker, desc: a child talks to its worker through internal/child}
        builtins-use-only-mr:
          files: ["**/internal/program/builtin/**", "**/examples/**", "!$test"]
          list-mode: strict
          allow: [$gostd, github.com/sheaf-mr/sheaf/mr$]
        coordinators-touch-no-data:
          files: ["**/coord/**", "**/store/**", "**/internal/server/node/**", "!$test"]
          deny:
            - {pkg: github.com/sheaf-mr/sheaf/internal/storage, desc: coordinators never read users' data}
            - {pkg: github.com/sheaf-mr/sheaf/internal/child, desc: coordinators never run users' code}
            - {pkg: github.com/sheaf-mr/sheaf/worker, desc: coordinators reach workers only by answering Sync}
        workers-speak-only-rpc:
          files: ["**/worker/**", "!$test"]
          deny:
            - {pkg: github.com/sheaf-mr/sheaf/store, desc: workers hold no etcd credentials}
            - {pkg: github.com/sheaf-mr/sheaf/coord, desc: workers speak only RPC}
formatters:
  enable: [gofmt, goimports]
