name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  checks:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: ruby/setup-ruby@v1
        with:
          ruby-version: "3.1"
      - uses: dtolnay/rust-toolchain@stable
        with:
          components: clippy, rustfmt
      - uses: Swatinem/rust-cache@v2
      - run: bin/test

  host-suite:
    runs-on: ubuntu-latest
    env:
      BUNDLE_WITHOUT: lint
    steps:
      - uses: actions/checkout@v4
      - name: Check out TensorStream 1.0.9
        run: |
          git clone https://github.com/jedld/tensor_stream "$RUNNER_TEMP/tensor_stream"
          git -C "$RUNNER_TEMP/tensor_stream" checkout f0566610267f7bee3d5e618d441dc5d04e31d794
      - uses: ruby/setup-ruby@v1
        with:
          ruby-version: "3.1"
      - uses: dtolnay/rust-toolchain@stable
      - uses: Swatinem/rust-cache@v2
      - run: bin/setup
      - run: bundle exec rake "spec:host[$RUNNER_TEMP/tensor_stream]"

  specs:
    strategy:
      fail-fast: false
      matrix:
        ruby: ["3.2", "3.3", "3.4", "4.0"]
    runs-on: ubuntu-latest
    env:
      BUNDLE_WITHOUT: lint
    steps:
      - uses: actions/checkout@v4
      - uses: ruby/setup-ruby@v1
        with:
          ruby-version: ${{ matrix.ruby }}
      - uses: dtolnay/rust-toolchain@stable
      - uses: Swatinem/rust-cache@v2
      - run: bin/setup
      - run: bundle exec ruby -w -S rspec

  oldest-rust:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: ruby/setup-ruby@v1
        with:
          ruby-version: "4.0"
      - name: Check with the version that Cargo.toml declares
        run: |
          version=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
          rustup toolchain install "$version" --profile minimal
          cargo "+$version" check --locked --workspace
