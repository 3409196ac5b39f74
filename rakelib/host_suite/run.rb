# frozen_string_literal: true

require "fileutils"
require "json"
require "tmpdir"
require_relative "verdict"

module HostSuite
  # Runs TensorStream's specs in a temporary copy, since they write into the working folder.
  class Run
    ROOT = File.expand_path("../..", __dir__)

    # @param pinned [Boolean] whether the evaluator makes the errors that the suite expects
    def initialize(checkout, evaluator, pinned:)
      @checkout = checkout
      @evaluator = evaluator
      @pinned = pinned
    end

    def call
      Dir.mktmpdir("host_suite") do |folder|
        FileUtils.cp_r(File.join(@checkout, "spec"), folder)
        FileUtils.chmod_R("u+w", folder)
        system(environment, *command, :chdir => folder, [:out, :err] => File.join(folder, "output.txt"))
        Verdict.new(read(folder, "results.json"), read(folder, "ruby_ops.json"), @evaluator, pinned: @pinned)
      end
    end

    private

    def environment
      {
        "BUNDLE_GEMFILE" => File.join(ROOT, "Gemfile"),
        "TENSOR_STREAM_EVALUATOR" => @evaluator,
        "TENSOR_STREAM_NUMERICS" => nil,
        "TENSOR_STREAM_PINNED_ERRORS" => ("1" if @pinned),
        "SPEC_OPTS" => nil
      }
    end

    def command
      [
        Gem.ruby, "-rbundler/setup", "-I", File.join(__dir__, "stand_ins"), "-r", File.join(__dir__, "setup"),
        "-rrspec/core", "-e", "RSpec::Core::Runner.invoke", "--",
        "--options", File::NULL, "--format", "json", "--out", "results.json", "spec"
      ]
    end

    def read(folder, name)
      JSON.parse(File.read(File.join(folder, name)).scrub)
    rescue Errno::ENOENT, JSON::ParserError
      abort "#{File.readlines(File.join(folder, "output.txt")).last(60).join}\nTensorStream's suite did not finish"
    end
  end
end
