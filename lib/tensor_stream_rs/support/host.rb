# frozen_string_literal: true

# Loads TensorStream, the "host" that this gem extends, which needs some help on Ruby 3.

# It uses these without requiring them.
require "fileutils"
require "set" # standard:disable Lint/RedundantRequireStatement
require "yaml"

# It calls File.exists? while it loads, which Ruby 3.2 removed. The method is lent to it only for that long.
lacks_exists = !File.respond_to?(:exists?)
File.define_singleton_method(:exists?) { |path| File.exist?(path) } if lacks_exists

# Its warnings are silenced too.
verbosity = $VERBOSE
$VERBOSE = nil
begin
  require "tensor_stream"
  require "tensor_stream/utils/freezer"
ensure
  $VERBOSE = verbosity
  File.singleton_class.remove_method(:exists?) if lacks_exists
end
