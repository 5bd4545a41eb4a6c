# Builds the images and the binaries, and tags a commit that pins them. See docs/architecture.md.
name: Release

on:
  workflow_dispatch:
    inputs:
      version:
        description: The version, such as v1.2.3
        required: true

permissions: {}

concurrency: release

defaults:
  run:
    shell: bash

env:
  VERSION: ${{ inputs.version }}
  REGISTRY: ${{ vars.IMAGE_REGISTRY }}

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
          fetch-depth: 0
      - name: Refuse before anything is pushed
        run: |
          refuse() { echo "::error::$*" && exit 2; }
          [[ $VERSION =~ ^v[0-9]+\.[0-9]+\.[0-9]+$ ]] || refuse "The version must read like v1.2.3."
          [[ -z $(git tag --list "$VERSION") ]] || refuse "$VERSION exists. A release is never made twice."
          [[ -n $REGISTRY ]] || refuse "Set the repository's variable IMAGE_REGISTRY to the host of GitHub's container registry."
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
          cache: false
      - run: .ci/run unit

  image:
    needs: check
    strategy:
      matrix:
        include:
          - { arch: amd64, runner: ubuntu-latest }
          - { arch: arm64, runner: ubuntu-24.04-arm }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 30
    permissions:
      contents: read
      packages: write # push the image
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - name: Build, try and push the image
        run: |
          image=$REGISTRY/${GITHUB_REPOSITORY,,}:$VERSION-$ARCH
          docker build --provenance=false --build-arg "VERSION=$VERSION" --tag "$image" .
          docker run --rm --network none "$image" demo
          docker login "$REGISTRY" --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          docker push "$image"
        env:
          ARCH: ${{ matrix.arch }}
          GH_TOKEN: ${{ github.token }}

  release:
    needs: image
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: write # push the tags and create the release
      packages: write # join the images
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
          cache: false
      - run: .ci/release "$VERSION" dist
      - name: Tag the commit that pins them
        run: |
          docker login "$REGISTRY" --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          image=$(.ci/release-image "$VERSION" "$REGISTRY/${GITHUB_REPOSITORY,,}" amd64 arm64)
          git config user.name "$GITHUB_ACTOR"
          git config user.email "$GITHUB_ACTOR_ID+$GITHUB_ACTOR@users.noreply.github.com"
          .ci/release-commit "$VERSION" dist "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/releases/download/$VERSION" "$image"
        env:
          GH_TOKEN: ${{ github.token }}
      # The tag that workflows name moves last, once all that it pins can be fetched.
      - name: Publish
        run: |
          gh auth setup-git
          git push origin "refs/tags/$VERSION"
          gh release create "$VERSION" dist/* --verify-tag --generate-notes
          git push --force origin "refs/tags/$VERSION:refs/tags/${VERSION%%.*}"
        env:
          GH_TOKEN: ${{ github.token }}
