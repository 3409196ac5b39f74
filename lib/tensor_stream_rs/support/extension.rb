# frozen_string_literal: true

# Loads the Rust extension, which defines `TensorStreamRs::Native` and the native methods of `Tensor`.
# A precompiled gem holds one library for each Ruby version; a source install holds a single one.
begin
  minor_version = RUBY_VERSION[/\d+\.\d+/]
  require "tensor_stream_rs/#{minor_version}/tensor_stream_rs"
rescue LoadError => precompiled_error
  begin
    require "tensor_stream_rs/tensor_stream_rs"
  rescue LoadError => compiled_error
    raise LoadError,
      "cannot load the tensor_stream_rs extension: #{precompiled_error.message}; #{compiled_error.message}"
  end
end
