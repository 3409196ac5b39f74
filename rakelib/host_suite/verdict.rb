# frozen_string_literal: true

require_relative "pinned_errors"

module HostSuite
  # Judges one run of TensorStream's suite.
  class Verdict
    TRAILING_SPACES = "compares YAML text, which libyaml 0.2.5 writes with other trailing spaces"
    OLD_GRADIENTS = "#{TRAILING_SPACES}, and pins TensorStream's own gradient graph node for node"
    EXPLAINED = {
      "./spec/support/freezer_spec.rb:37" => "needs the large fixture mnist.yaml, which a checkout may lack",
      "./spec/tensor_stream/serializers/yaml_spec.rb:15" => TRAILING_SPACES,
      "./spec/tensor_stream/serializers/yaml_spec.rb:44" => OLD_GRADIENTS,
      "./spec/tensor_stream/serializers/yaml_spec.rb:97" => OLD_GRADIENTS
    }.freeze

    # @param results [Hash] RSpec's JSON output
    # @param ruby_ops [Hash{String => Integer}] how often the Ruby evaluator ran each op
    # @param evaluator [String] "rust" or "ruby"
    # @param pinned [Boolean] whether the run had the errors that the suite expects
    def initialize(results, ruby_ops, evaluator, pinned:)
      @results = results
      @ruby_ops = ruby_ops
      @evaluator = evaluator
      @pinned = pinned
      @corrected = pinned ? [] : PINNED_ERRORS
      @failures = results.fetch("examples").select { |example| example["status"] == "failed" }
      others = @failures.reject { |example| @corrected.any? { |error| error.example?(example) && error.right?(example) } }
      @explained, @unexplained = others.partition { |example| EXPLAINED.key?(location(example)) }
    end

    def passed? = problems.empty?

    def report
      [
        *problems,
        *@explained.map { |example| "Known failure: #{location(example)} #{EXPLAINED[location(example)]}" },
        *@corrected.map { |error| "Pins an error: #{error.location} #{error.error}; the right value is #{error.right}" },
        "On the #{@evaluator.capitalize} evaluator, #{@pinned ? "with" : "without"} the pinned errors: #{@results["summary_line"]}; " \
          "#{@unexplained.size} unexplained; #{@ruby_ops.values.sum} ops ran in Ruby"
      ].join("\n")
    end

    private

    def problems
      summary = @results.fetch("summary")
      found = @unexplained.map { |example| describe(example) }
      unmended = @corrected.reject { |error| @failures.any? { |example| error.example?(example) } }
      found.concat(unmended.map { |error| "Still has its error: #{error.location} #{error.error}" })
      found << "No example ran" if summary["example_count"].zero?
      found << "Errors outside examples:\n#{@results["messages"]&.join("\n")}" if summary["errors_outside_of_examples_count"].positive?
      found << "Ran on the Ruby evaluator: #{@ruby_ops.keys.sort.join(", ")}" if @evaluator == "rust" && @ruby_ops.any?
      found
    end

    def describe(example)
      kind, message, backtrace = example["exception"].values_at("class", "message", "backtrace")
      lines = ["#{kind}: #{message.strip[0, 500]}", *backtrace.grep_v(/rspec-(core|support|expectations)/).first(4)]
      "Failed: #{location(example)} #{example["full_description"]}\n#{lines.join("\n").gsub(/^/, "    ")}"
    end

    def location(example) = "#{example["file_path"]}:#{example["line_number"]}"
  end
end
