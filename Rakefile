# frozen_string_literal: true

require "rb_sys/extensiontask"

GEMSPEC = Gem::Specification.load("tensor_stream_rs.gemspec")

RbSys::ExtensionTask.new("tensor_stream_rs", GEMSPEC) do |extension|
  extension.lib_dir = "lib/tensor_stream_rs"
  # This runs for every precompiled gem, which builds nothing when it is installed.
  extension.cross_compiling { |spec| spec.files.reject! { |file| file.start_with?("ext/") } }
end
