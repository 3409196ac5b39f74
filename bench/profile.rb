# frozen_string_literal: true

$LOAD_PATH.unshift(File.expand_path("../lib", __dir__))
require_relative "harness/profiler"

$stdout.sync = true
begin
  Bench::Profiler.new(ARGV).run
rescue Bench::Error => error
  abort error.message
end
