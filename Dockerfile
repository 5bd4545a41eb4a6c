# The runner and act build this file with the classic builder too, so it uses no syntax that only BuildKit knows.

FROM golang:1.26-bookworm AS build
ENV CGO_ENABLED=0 GOFLAGS=-trimpath
WORKDIR /src
COPY go.mod go.sum ./
# The largest dependencies are compiled here, so that a change to the source does not compile them again.
RUN go mod download \
 && go build github.com/google/go-github/v60/github github.com/alecthomas/kong github.com/goccy/go-yaml mvdan.cc/sh/v3/syntax
COPY . .
ARG VERSION=dev
RUN go build -ldflags "-s -w -X salvage/internal/cli.Version=${VERSION}" -o /out/salvage ./cmd/salvage \
 && ln -s salvage /out/salvage-post

FROM node:22-bookworm-slim
# Agents' shell tools call ps and pgrep, which the base image lacks.
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
      bash ca-certificates gcc git libc6-dev make procps python3 \
 && rm -rf /var/lib/apt/lists/*
# The runner needs the container to start as root, so there is no USER line. Salvage runs the agent as this user.
RUN groupadd --gid 10001 salvage \
 && useradd --uid 10001 --gid 10001 --create-home --shell /bin/bash salvage
# The runner tells the post step from the main one only by its executable, hence the second name.
COPY --from=build /out/ /usr/local/bin/
ENTRYPOINT ["/usr/local/bin/salvage"]
CMD ["action"]
