# A tag such as v1.2.3 publishes the binaries and the image. Moving the tag v1, which workflows name, publishes nothing.
name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+"]

permissions: {}

jobs:
  binaries:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: write # create the release
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
          cache: false
      - run: go test ./...
      - run: .ci/release "$GITHUB_REF_NAME" dist
      - run: gh release create "$GITHUB_REF_NAME" dist/* --verify-tag --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}

  image:
    needs: binaries
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: write # add the image to the release
      packages: write # push it
    env:
      GH_TOKEN: ${{ github.token }}
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - name: Build and try the image, and add it to the release
        run: |
          docker build --build-arg "VERSION=$GITHUB_REF_NAME" --tag "salvage:$GITHUB_REF_NAME" .
          docker run --rm --network none "salvage:$GITHUB_REF_NAME" demo
          archive=salvage_${GITHUB_REF_NAME}_image_amd64.tar.gz
          docker save "salvage:$GITHUB_REF_NAME" | gzip >"$archive"
          sha256sum "$archive" >"$archive.sha256"
          gh release upload "$GITHUB_REF_NAME" "$archive" "$archive.sha256"
        shell: bash
      # Set the repository's variable IMAGE_REGISTRY to the host of GitHub's container registry.
      - name: Push the image
        if: vars.IMAGE_REGISTRY != ''
        run: |
          image=$REGISTRY/${GITHUB_REPOSITORY,,}:$GITHUB_REF_NAME
          docker login "$REGISTRY" --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          docker tag "salvage:$GITHUB_REF_NAME" "$image"
          docker push "$image"
        env:
          REGISTRY: ${{ vars.IMAGE_REGISTRY }}
