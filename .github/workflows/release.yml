# Builds the source gem and the precompiled ones. For a tag, it attaches them to a draft release.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  source:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: ruby/setup-ruby@v1
        with:
          ruby-version: "3.4"
      - run: gem build tensor_stream_rs.gemspec
      - uses: actions/upload-artifact@v4
        with:
          name: source
          path: "*.gem"
          if-no-files-found: error

  precompiled:
    strategy:
      fail-fast: false
      matrix:
        platform:
          - x86_64-linux
          - aarch64-linux
          - x86_64-linux-musl
          - aarch64-linux-musl
          - x86_64-darwin
          - arm64-darwin
          - x64-mingw-ucrt
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: ruby/setup-ruby@v1
        with:
          ruby-version: "3.4"
      # The build image installs the Gemfile's gems, and lacks the libjpeg headers that TensorStream's would need.
      - name: Keep only the gems that build
        run: |
          printf '%s\n' 'source "https://rubygems.org"' 'gem "rake-compiler"' 'gem "rb_sys", "~> 0.9.130"' > Gemfile
          bundle lock
      - uses: oxidize-rb/actions/cross-gem@v1
        id: build
        with:
          platform: ${{ matrix.platform }}
          ruby-versions: "3.1,3.2,3.3,3.4,4.0"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.platform }}
          path: ${{ steps.build.outputs.gem-path }}
          if-no-files-found: error

  try:
    needs: precompiled
    strategy:
      matrix:
        include:
          - {platform: x86_64-linux, runner: ubuntu-latest}
          - {platform: aarch64-linux, runner: ubuntu-24.04-arm}
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
      - uses: ruby/setup-ruby@v1
        with:
          ruby-version: "4.0"
      - uses: actions/download-artifact@v4
        with:
          name: ${{ matrix.platform }}
      - run: sudo apt-get update && sudo apt-get install -y libjpeg-dev
      - run: gem install --no-document ./*.gem
      - run: ruby rakelib/install_check/train.rb

  draft:
    if: github.ref_type == 'tag'
    needs: [source, try]
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --repo "$GITHUB_REPOSITORY" ./*.gem
        env:
          GH_TOKEN: ${{ github.token }}
