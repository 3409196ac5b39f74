# frozen_string_literal: true

require "rb_sys/extensiontask"

GEMSPEC = Gem::Specification.load("tensor_stream_rs.gemspec")

RbSys::ExtensionTask.new("tensor_stream_rs", GEMSPEC) do |extension|
  extension.lib_dir = "lib/tensor_stream_rs"
end
