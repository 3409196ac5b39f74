# frozen_string_literal: true

desc "Send COUNT requests (100,000) to examples/server on loopback, and check its answers, workers and memory"
task :soak, [:count] => :compile do |_task, args|
  count = Integer(args.fetch(:count, "100000"), 10, exception: false)
  abort "The count must be from 1,000 to 100,000, not #{args[:count]}" unless count&.between?(1000, 100_000)

  $LOAD_PATH.unshift(File.expand_path("../lib", __dir__))
  require_relative "soak/run"
  begin
    Soak::Run.new(count).call
  rescue Soak::Failure => error
    abort "The soak test failed: #{error.message}"
  end
end
