# frozen_string_literal: true

require_relative "harness/suite"

$stdout.sync = true
begin
  abort "Some rows failed." unless Bench::Suite.new(ARGV).run
rescue Bench::Error => error
  abort error.message
end
