# frozen_string_literal: true

# A precompiled gem holds one library for each Ruby version; a source install holds a single one.
begin
  require "tensor_stream_rs/#{RUBY_VERSION[/\d+\.\d+/]}/tensor_stream_rs"
rescue LoadError => precompiled
  begin
    require "tensor_stream_rs/tensor_stream_rs"
  rescue LoadError => compiled
    raise LoadError, "cannot load the tensor_stream_rs extension: #{precompiled.message}; #{compiled.message}"
  end
end
