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
      fail-fast: false
      matrix:
        include:
          - {platform: x86_64-linux, runner: ubuntu-latest}
          - {platform: aarch64-linux, runner: ubuntu-24.04-arm}
          - {platform: x86_64-darwin, runner: macos-15-intel}
          - {platform: arm64-darwin, runner: macos-latest}
          - {platform: x64-mingw-ucrt, runner: windows-latest}
    runs-on: ${{ matrix.runner }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: ruby/setup-ruby@v1
        with:
          ruby-version: "4.0"
      - uses: actions/download-artifact@v4
        with:
          name: ${{ matrix.platform }}
      # TensorStream's jpeg gem compiles against libjpeg.
      - if: runner.os == 'Linux'
        run: sudo apt-get update && sudo apt-get install -y libjpeg-dev
      - if: runner.os == 'macOS'
        run: |
          brew install jpeg-turbo
          printf 'CPATH=%s/include\nLIBRARY_PATH=%s/lib\n' "$(brew --prefix)" "$(brew --prefix)" >> "$GITHUB_ENV"
      - if: runner.os == 'Windows'
        shell: pwsh
        run: ridk exec pacman -Sy --noconfirm --needed mingw-w64-ucrt-x86_64-libjpeg-turbo
      - run: gem install --no-document ./*.gem
      - run: ruby rakelib/install_check/train.rb

  # By `docker run`, as actions do not run in an Alpine container on Arm.
  try-musl:
    needs: precompiled
    strategy:
      fail-fast: false
      matrix:
        include:
          - {platform: x86_64-linux-musl, runner: ubuntu-latest}
          - {platform: aarch64-linux-musl, runner: ubuntu-24.04-arm}
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          name: ${{ matrix.platform }}
      - run: >
          docker run --rm --volume "$PWD:/project" --workdir /project ruby:4.0-alpine sh -ec
          'apk add build-base libjpeg-turbo-dev; gem install --no-document ./*.gem; ruby rakelib/install_check/train.rb'

  draft:
    if: github.ref_type == 'tag'
    needs: [source, try, try-musl]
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
