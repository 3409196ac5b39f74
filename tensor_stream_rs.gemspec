# frozen_string_literal: true

require_relative "lib/tensor_stream_rs/version"

Gem::Specification.new do |spec|
  spec.name = "tensor_stream_rs"
  spec.version = TensorStreamRs::VERSION
  spec.authors = ["The tensor_stream_rs contributors"]
  spec.summary = "A fast, drop-in Rust evaluator for TensorStream"
  spec.description = "Runs TensorStream graphs in Rust, and adds right gradients, a native tensor, loops and today's ops."
  spec.license = "MIT"
  spec.required_ruby_version = ">= 3.1"
  spec.metadata["rubygems_mfa_required"] = "true"

  spec.files = Dir.glob(
    ["{lib,ext}/**/*.rb", "{src,ext}/**/*.rs", "{,ext/*/}Cargo.{toml,lock}", "sig/**/*.rbs", "docs/*.md", "*.md", "LICENSE"],
    base: __dir__
  )
  spec.extensions = ["ext/tensor_stream_rs/extconf.rb"]

  spec.add_dependency "rb_sys", "~> 0.9.130"
  spec.add_dependency "tensor_stream", "~> 1.0.9"
  # TensorStream needs these three and does not declare them.
  spec.add_dependency "base64", "~> 0.1"
  spec.add_dependency "matrix", "~> 0.4"
  spec.add_dependency "ostruct", "~> 0.5"
end
