# frozen_string_literal: true

require_relative "toolchain"

complaint = Toolchain.complaint
abort complaint if complaint

require "mkmf"
require "rb_sys/mkmf"

create_rust_makefile("tensor_stream_rs/tensor_stream_rs") do |rust|
  # Otherwise a missing cargo makes rb_sys download and run rustup.
  rust.auto_install_rust_toolchain = false
  rust.extra_cargo_args = ["--locked"]
end
