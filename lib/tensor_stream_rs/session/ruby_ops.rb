# frozen_string_literal: true

module TensorStreamRs
  # The nodes that the engine runs through a Ruby callback: printing, files, and those placed on another evaluator.
  # @api private
  module RubyOps
    @bodies = {}

    class << self
      # Gives the Ruby side of ops that the engine lists but runs through a callback.
      # @yieldparam node [TensorStream::Operation]
      # @yieldparam arguments [Array] the values of its inputs, as native tensors
      def define(*operations, &body)
        operations.each { |operation| @bodies[operation] = body }
      end

      # @param inputs [Array<TensorStream::Operation>] the nodes whose values are in `arguments`
      # @return [Array(Array, Boolean)] the outputs, and whether it is a multi-output op
      def run(session, placement, node, inputs, arguments)
        result = if placement.native?(node)
          @bodies.fetch(node.operation.to_sym).call(node, arguments)
        else
          run_on_device(session, placement.device(node), node, inputs.zip(Fetches.plain(arguments)))
        end
        return [result.outputs, true] if result.is_a?(TensorStream::Evaluator::OutputGroup)

        [[result], false]
      end

      private

      # @param inputs [Array] pairs of an input node and its value
      def run_on_device(session, device, node, inputs)
        evaluator_with(session, device, inputs).invoke(node, {})
      rescue TensorStream::TensorStreamError => error
        raise error.exception(message(node, error, inputs))
      rescue => error
        raise TensorStream::Evaluator::EvaluatorExcecutionException.new(error, node), message(node, error, inputs)
      end

      # An evaluator keeps its run's context in itself, so each call needs a fresh one. It finds the inputs' values
      # in that context, and so evaluates nothing but the node.
      def evaluator_with(session, device, inputs)
        evaluator = device.evaluator.new(session, device)
        everything_here = Hash.new([device, evaluator].freeze)
        context = {_cache: {placement: everything_here}, _options: {}} #: RubyRunner::context
        inputs.each { |input, value| context[input.name] = value }
        evaluator.instance_variable_set(:@context, context)
        evaluator
      end

      def message(node, error, inputs)
        return NodeErrors.locate(node, error.message) if inputs.empty?

        types = inputs.map { |input, value| "#{input.data_type}#{TensorStream.shape_eval(value)}" }
        NodeErrors.locate(node, "#{error.message} (inputs: #{types.join(", ")})")
      end
    end

    define :print do |node, arguments|
      _passed_on, data = Fetches.plain(arguments)
      $stdout.puts "#{node.options[:message]} #{data}"
    end
  end
end
