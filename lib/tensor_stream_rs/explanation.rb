# frozen_string_literal: true

module TensorStreamRs
  # Plans a run without running it. The variables that it uses must be initialized.
  # @param fetches [Object] as for `Session#run`
  # @param feed_dict [Hash] as for `Session#run`; its types and shapes decide the plan
  # @return [Explanation]
  def self.explain(fetches, feed_dict: nil)
    tensors = Fetches.flatten(fetches)
    return Explanation.new([], 0, 0) if tensors.empty?

    # As a default session would run them.
    placement = Placement.for([TensorStream::Evaluator::RustEvaluator, TensorStream::Evaluator::RubyEvaluator])
    NativeRunner.new(nil, placement, false).explain(tensors, feed_dict)
  end

  # What {TensorStreamRs.explain} gives: a plan's kernels in order, and the memory that it needs.
  class Explanation
    # @return [Array<Step>]
    attr_reader :steps

    # @return [Integer] the most bytes of intermediate results that are alive at once, among those of known shape
    attr_reader :peak_bytes

    # @return [Integer] the bytes of the variables that it uses
    attr_reader :variable_bytes

    # @api private
    def initialize(steps, peak_bytes, variable_bytes)
      @steps = steps
      @peak_bytes = peak_bytes
      @variable_bytes = variable_bytes
    end

    # @return [String] a table of the steps, and the totals
    def to_s
      headings = ["#", "memory", "kernel", "inputs", "outputs", "when", "built at"]
      rows = steps.map.with_index(1) do |step, number|
        [number, Table.bytes(step.bytes), step.kernel, step.inputs, step.outputs, step.note, step.source]
      end
      totals = [
        "#{steps.size} kernels",
        "#{Table.bytes(peak_bytes)} of results at the peak",
        "#{Table.bytes(variable_bytes)} of variables"
      ]
      "#{Table.format([headings, *rows], right: 2)}\n#{totals.join(", ")}"
    end
    alias_method :inspect, :to_s
  end
end
