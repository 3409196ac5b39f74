# frozen_string_literal: true

# Loads the Rust extension, which defines `TensorStreamRs::Native` and the native methods of `Tensor`.
# A precompiled gem holds one library for each Ruby version; a source install holds a single one. This looks before it
# requires, since a `require` that fails makes RubyGems search every installed gem.
minor_version = RUBY_VERSION[/\d+\.\d+/]
is_precompiled = File.directory?("#{__dir__}/../#{minor_version}")
begin
  require is_precompiled ? "tensor_stream_rs/#{minor_version}/tensor_stream_rs" : "tensor_stream_rs/tensor_stream_rs"
rescue LoadError => error
  raise LoadError, "cannot load the tensor_stream_rs extension for Ruby #{minor_version}: #{error.message}"
end
