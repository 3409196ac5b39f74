# frozen_string_literal: true

$LOAD_PATH.unshift(File.expand_path("../lib", __dir__))
require_relative "harness/suite"

$stdout.sync = true
begin
  abort "Some rows failed." unless Bench::Suite.new(ARGV).run
rescue Bench::Error => error
  abort error.message
end
