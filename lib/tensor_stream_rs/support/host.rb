# frozen_string_literal: true

# TensorStream uses these without requiring them.
require "fileutils"
require "set" # standard:disable Lint/RedundantRequireStatement
require "yaml"

# It also calls File.exists? while it loads, which Ruby 3.2 removed. The method is defined only while it loads.
missing = !File.respond_to?(:exists?)
File.define_singleton_method(:exists?) { |path| File.exist?(path) } if missing
verbose, $VERBOSE = $VERBOSE, nil
begin
  require "tensor_stream"
  require "tensor_stream/utils/freezer"
ensure
  $VERBOSE = verbose
  File.singleton_class.remove_method(:exists?) if missing
end
