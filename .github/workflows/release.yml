name: release

on:
  push:
    tags: ["v[0-9]*"]

permissions:
  contents: read

jobs:
  test:
    uses: ./.github/workflows/test.yml

  release:
    needs: test
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
        with: { fetch-depth: 0, persist-credentials: false }
      - uses: actions/setup-go@v6
        with: { go-version: "1.26", check-latest: true, cache: false }
      - uses: goreleaser/goreleaser-action@v6
        with:
          version: v2.11.2 # .ci/tools has the same version.
          args: release --clean
        env:
          GITHUB_TOKEN: ${{ github.token }}
          # Without this secret, the Homebrew formula is attached to the release and goes to no tap.
          HOMEBREW_TAP_TOKEN: ${{ secrets.HOMEBREW_TAP_TOKEN }}
