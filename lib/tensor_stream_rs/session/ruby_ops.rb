# frozen_string_literal: true

require_relative "../checkpoint"

module TensorStreamRs
  # The nodes that the engine hands back to Ruby: printing, files, and whatever is placed on another evaluator.
  # @api private
  module RubyOps
    class << self
      # @return [Array(Array, Boolean)] the outputs, and whether it is a multi-output op
      def run(session, placement, node, inputs, arguments)
        result = placement.native?(node) ? own(node, arguments) : foreign(session, placement.device(node), node, inputs.zip(Fetches.plain(arguments)))
        result.is_a?(TensorStream::Evaluator::OutputGroup) ? [result.outputs, true] : [[result], false]
      end

      # Saves or restores, given the values of the node's inputs. A save needs only the first, which is the path.
      def use_file(node, values)
        path, *rest = values
        return Checkpoint.restore(node.graph, path, rest.flatten.reject(&:empty?)) unless saves?(node)

        reads = node.inputs.filter_map { |input| Bridge::Translation.variable_behind(input) }
        Checkpoint.save(node.graph, path, reads.map { |read| read.options[:var_name] || read.name })
      end

      private

      def saves?(node) = %i[save_ts save_v2].include?(node.operation)

      def own(node, arguments)
        values = Fetches.plain(saves?(node) ? arguments.first(1) : arguments)
        return use_file(node, values) unless node.operation == :print

        $stdout.puts "#{node.options[:message]} #{values[1]}"
      end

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
        Errors.locate(node, inputs.empty? ? error.message : "#{error.message} (inputs: #{described.join(", ")})")
      end
    end

    %i[save_ts restore_ts].each do |op|
      TensorStream::Evaluator::RubyEvaluator.register_op(op) { |_context, node, values| RubyOps.use_file(node, values) }
    end
  end
end
