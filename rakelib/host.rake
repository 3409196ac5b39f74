# frozen_string_literal: true

require_relative "host_suite/run"

namespace :spec do
  desc "Run the specs of a TensorStream 1.0.9 checkout (DIR, or TENSOR_STREAM_SRC) on Rust, with and without the errors that they pin"
  task :host, [:dir] do |_task, args|
    checkout = args[:dir] || ENV["TENSOR_STREAM_SRC"].to_s
    abort "Name a TensorStream checkout: rake \"spec:host[DIR]\", or set TENSOR_STREAM_SRC" if checkout.empty?
    abort "#{checkout} has no spec/spec_helper.rb" unless File.file?(File.join(checkout, "spec", "spec_helper.rb"))

    evaluator = (ENV["TENSOR_STREAM_EVALUATOR"] == "ruby") ? "ruby" : "rust"
    # The Ruby evaluator always has those errors.
    switches = (evaluator == "rust") ? [true, false] : [true]
    verdicts = switches.map { |pinned| HostSuite::Run.new(checkout, evaluator, pinned:).call }
    puts verdicts.map(&:report).join("\n\n")
    abort "TensorStream's suite failed" unless verdicts.all?(&:passed?)
  end
end
