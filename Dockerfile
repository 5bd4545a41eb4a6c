# The runner and act build this file with the classic builder too, so it uses no syntax that only BuildKit knows.

FROM golang:1.26-bookworm AS build
ENV CGO_ENABLED=0 GOFLAGS=-trimpath
WORKDIR /src
COPY go.mod go.sum ./
# The largest dependencies are compiled here, so that a change to the source does not compile them again.
RUN go mod download \
 && go build github.com/google/go-github/v60/github github.com/spf13/pflag go.yaml.in/yaml/v4 mvdan.cc/sh/v3/syntax
COPY . .
ARG VERSION=dev
RUN go build -ldflags "-s -w -X salvage/internal/app/cli.Version=${VERSION}" -o /out/salvage ./cmd/salvage \
 && ln -s salvage /out/salvage-post

FROM node:22-bookworm-slim
# Agents' shell tools call ps and pgrep, which the base image lacks.
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
      bash ca-certificates curl g++ git make openssh-client procps python-is-python3 python3 python3-pip python3-venv \
 && rm -rf /var/lib/apt/lists/*
# The runner needs the container to start as root, so there is no USER line. Salvage runs the agent as this user.
RUN groupadd --gid 10001 salvage \
 && useradd --uid 10001 --gid 10001 --create-home --shell /bin/bash salvage
# That user installs tools into ~/.local, whose bin folder Salvage puts on its PATH and never on root's.
# node-gyp finds this Node's headers in its cache. Unlike `nodedir`, that leaves another Node to fetch its own.
ENV NPM_CONFIG_PREFIX= npm_config_devdir=/var/cache/node-gyp PIP_BREAK_SYSTEM_PACKAGES=1
RUN node=$(node -p 'path.resolve(process.execPath, "../..")') \
 && modules=$node/lib/node_modules headers=$npm_config_devdir/$(node -p process.versions.node) \
 && mkdir -p "$headers" && ln -s "$node/include" "$headers/include" \
 && node -p "require('$modules/npm/node_modules/node-gyp/package.json').installVersion" >"$headers/installVersion" \
 && chown salvage "$npm_config_devdir" \
 && printf '\nprefix=${HOME}/.local\n' >>"$modules/npm/npmrc" \
 && rm -f /usr/local/bin/corepack \
 && printf '%s\n' '#!/bin/sh' \
      'case "$*" in *--install-directory*) ;; enable* | disable*)' \
      '  mkdir -p "$HOME/.local/bin" && set -- "$@" --install-directory "$HOME/.local/bin" ;;' \
      'esac' \
      "exec node $modules/corepack/dist/corepack.js \"\$@\"" >/usr/local/bin/corepack \
 && chmod +x /usr/local/bin/corepack
# The runner tells the post step from the main one only by its executable, hence the second name.
COPY --from=build /out/ /usr/local/bin/
ENTRYPOINT ["/usr/local/bin/salvage"]
CMD ["action"]
