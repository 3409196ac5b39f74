# frozen_string_literal: true

module TensorStreamRs
  # Which of a list of evaluators runs a node. Sessions with the same list share one, and so share their plans.
  # @api private
  class Placement
    @shared = {}

    def self.for(evaluators) = @shared[evaluators] ||= new(evaluators)

    def initialize(evaluators)
      @evaluators = evaluators
    end

    def uses_engine? = @evaluators.include?(rust)

    def native?(node)
      op = node.operation.to_sym
      return true if Traits[op].routing
      return true if node.device == :default && @evaluators.first == rust && rust.ops.key?(op)

      device(node).evaluator == rust
    end

    def device(node)
      able = @evaluators.select { |evaluator| evaluator.ops.key?(node.operation.to_sym) }
      wanted = seeded?(node) ? :default : node.device
      device = able.lazy.map { |evaluator| query(evaluator, wanted) }.grep(TensorStream::Device).first
      device || raise(NodeErrors.about(node, :Value, refusal(node, able)))
    end

    private

    def rust = TensorStream::Evaluator::RustEvaluator

    # Each evaluator has its own streams, so draws on two of them would repeat each other.
    def seeded?(node) = Traits[node.operation].random && !(node.graph.random_seed || node.options[:seed]).nil?

    # TensorStream's own query fails on a nil when the name is that of no evaluator.
    def query(evaluator, wanted)
      name = wanted.to_s[%r{(?:\A|/)ts:([^:/]*)}, 1]
      evaluator.query_device(wanted) if name.nil? || TensorStream::Evaluator.evaluators.key?(name)
    end

    def refusal(node, able)
      return "no evaluator of this session has device #{node.device}" if able.any?

      op = node.operation.to_sym
      return "#{node.options[:function] || op} needs the Rust evaluator" if rust.ops.key?(op)
      return "no evaluator has this op" unless TensorStream::Evaluator::RubyEvaluator.ops.key?(op)

      "it needs the Ruby evaluator, which this session does not list"
    end
  end
end
