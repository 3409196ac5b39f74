# frozen_string_literal: true

module TensorStreamRs
  # Decides which of a session's evaluators runs each node: the first that has both its op and its device.
  # @api private
  class Placement
    # Finds "rust" in a device such as "/job:localhost/ts:rust:cpu".
    EVALUATOR_IN_DEVICE = %r{(?:\A|/)ts:([^:/]*)}

    @by_evaluators = {}

    # Sessions with the same list of evaluators share a placement, and so share their bridges and plans.
    def self.for(evaluators)
      @by_evaluators[evaluators] ||= new(evaluators)
    end

    def initialize(evaluators)
      @evaluators = evaluators
    end

    def uses_engine? = @evaluators.include?(rust)

    # Whether the engine runs `node`.
    def native?(node)
      op = node.operation.to_sym
      return true if Traits[op].routing
      # The usual case, which needs no search for a device.
      return true if node.device == :default && @evaluators.first == rust && rust.ops.key?(op)

      device(node).evaluator == rust
    end

    # @return [TensorStream::Device] where `node` runs
    # @raise [TensorStream::ValueError] if no evaluator of the list can run it
    def device(node)
      candidates = @evaluators.select { |evaluator| evaluator.ops.key?(node.operation.to_sym) }
      # Each evaluator has its own random streams, so seeded draws on two of them would repeat each other.
      wanted = seeded?(node) ? :default : node.device
      candidates.each do |evaluator|
        device = query_device(evaluator, wanted)
        return device if device.is_a?(TensorStream::Device)
      end

      raise NodeErrors.about(node, :Value, why_unplaced(node, candidates))
    end

    private

    def rust = TensorStream::Evaluator::RustEvaluator

    def seeded?(node)
      Traits[node.operation].random && (node.graph.random_seed || node.options[:seed])
    end

    # TensorStream's `query_device` raises NoMethodError if the device names an evaluator that does not exist.
    def query_device(evaluator, wanted)
      evaluator_name = wanted.to_s[EVALUATOR_IN_DEVICE, 1]
      return if evaluator_name && !TensorStream::Evaluator.evaluators.key?(evaluator_name)

      evaluator.query_device(wanted)
    end

    def why_unplaced(node, candidates)
      op = node.operation.to_sym
      if candidates.any?
        "no evaluator of this session has device #{node.device}"
      elsif rust.ops.key?(op)
        "#{node.options[:function] || op} needs the Rust evaluator"
      elsif TensorStream::Evaluator::RubyEvaluator.ops.key?(op)
        "it needs the Ruby evaluator, which this session does not list"
      else
        "no evaluator has this op"
      end
    end
  end
end
