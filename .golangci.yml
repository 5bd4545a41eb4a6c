version: "2"
run:
  build-tags: [e2e, slow]
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - gocritic
    - lll
    - misspell
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    # The direction of imports, which docs/architecture.md shows. Tests and their kit may import anything.
    depguard:
      rules:
        nothing-climbs-back-to-the-wiring:
          files: ["**/internal/**", "!**/internal/app/**", "!**/internal/testkit/**", "!$test"]
          deny:
            - { pkg: salvage/internal/app, desc: "a task goes down from the wiring, and never back" }
            - { pkg: salvage/internal/testkit, desc: "it is only for tests" }
        only-commands-start-tasks:
          files: ["**/internal/**", "!**/internal/{app,command,testkit}/**", "!$test"]
          deny:
            - { pkg: salvage/internal/command, desc: "only the ways in call commands" }
            - { pkg: salvage/internal/backlog$, desc: "only commands read the backlog" }
            - { pkg: salvage/internal/task/engine, desc: "only commands enter the engine" }
        delivery-is-below-the-engine:
          files: ["**/internal/**", "!**/internal/{app,command,task/engine,deliver,testkit}/**", "!$test"]
          deny:
            - { pkg: salvage/internal/deliver, desc: "only the engine and the commands deliver" }
        one-door-to-the-forge:
          files: ["**/internal/{agent,config,git,github,machine,task,text}/**", "!$test"]
          deny:
            - { pkg: salvage/internal/forge, desc: "only commands, the backlog and delivery ask the forge" }
        decisions-and-words-are-pure:
          files:
            - "**/internal/backlog/{plan,overview,history}/**"
            - "**/internal/{task/policy,agent/guard,text/render}/**"
            - "!$test"
          deny:
            - { pkg: os, desc: "pass the facts in" }
            - { pkg: net/http, desc: "pass the facts in" }
            - { pkg: salvage/internal/git, desc: "pass the facts in" }
            - { pkg: salvage/internal/machine, desc: "pass the facts in" }
            - { pkg: salvage/internal/backlog/stack, desc: "it runs git" }
        mechanisms-know-of-no-task:
          files: ["**/internal/{agent,git,github}/**", "**/internal/machine/{home,proc,retry,sandbox}/**", "!$test"]
          deny:
            - { pkg: salvage/internal/backlog, desc: "a mechanism is given what it needs" }
            - { pkg: salvage/internal/config, desc: "a mechanism is given what it needs" }
            - { pkg: salvage/internal/task, desc: "a mechanism is given what it needs" }
            - { pkg: salvage/internal/text/render, desc: "a mechanism returns facts, and others word them" }
        shared-values-import-nothing:
          files: ["**/internal/work/**", "!$test"]
          list-mode: strict
          allow: [$gostd, salvage/internal/work]
    lll:
      line-length: 120
    misspell:
      ignore-rules: [cancelled, cancelling]
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
