# frozen_string_literal: true

require_relative "host_suite/run"

namespace :spec do
  desc "Run the specs of a TensorStream 1.0.9 checkout (DIR, or TENSOR_STREAM_SRC) with every session on Rust"
  task :host, [:dir] do |_task, args|
    checkout = args[:dir] || ENV["TENSOR_STREAM_SRC"].to_s
    abort "Name a TensorStream checkout: rake \"spec:host[DIR]\", or set TENSOR_STREAM_SRC" if checkout.empty?
    abort "#{checkout} has no spec/spec_helper.rb" unless File.file?(File.join(checkout, "spec", "spec_helper.rb"))

    evaluator = (ENV["TENSOR_STREAM_EVALUATOR"] == "ruby") ? "ruby" : "rust"
    verdict = HostSuite::Run.new(checkout, evaluator).call
    puts verdict.report
    abort "TensorStream's suite failed" unless verdict.passed?
  end
end
