# frozen_string_literal: true

module TensorStreamRs
  # The nodes that the engine runs through a Ruby callback: printing, files, and whatever is placed on another evaluator.
  # @api private
  module RubyOps
    @bodies = {}

    class << self
      # Gives the Ruby side of ops that the engine lists but runs through a callback.
      # @yieldparam node [TensorStream::Operation]
      # @yieldparam arguments [Array] the values of its inputs, as native tensors
      def define(*operations, &body) = operations.each { |operation| @bodies[operation] = body }

      # @return [Array(Array, Boolean)] the outputs, and whether it is a multi-output op
      def run(session, placement, node, inputs, arguments)
        return [[@bodies.fetch(node.operation.to_sym).call(node, arguments)], false] if placement.native?(node)

        result = foreign(session, placement.device(node), node, inputs.zip(Fetches.plain(arguments)))
        result.is_a?(TensorStream::Evaluator::OutputGroup) ? [result.outputs, true] : [[result], false]
      end

      private

      # A fresh evaluator, as one keeps its run's context in itself. It finds the inputs there, already evaluated.
      def foreign(session, device, node, inputs)
        evaluator = device.evaluator.new(session, device)
        context = {_cache: {placement: Hash.new([device, evaluator].freeze)}, _options: {}}
        inputs.each { |input, value| context[input.name] = value }
        evaluator.instance_variable_set(:@context, context)
        evaluator.invoke(node, {})
      rescue TensorStream::TensorStreamError => error
        raise error.exception(message(node, error, inputs))
      rescue => error
        raise TensorStream::Evaluator::EvaluatorExcecutionException.new(error, node), message(node, error, inputs)
      end

      def message(node, error, inputs)
        described = inputs.map { |input, value| "#{input.data_type}#{TensorStream.shape_eval(value)}" }
        NodeErrors.locate(node, inputs.empty? ? error.message : "#{error.message} (inputs: #{described.join(", ")})")
      end
    end

    define(:print) { |node, arguments| $stdout.puts "#{node.options[:message]} #{Fetches.plain(arguments)[1]}" }
  end
end
