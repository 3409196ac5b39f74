# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    # Constant folding of small values during one import, such as the shapes and axes that rules need to know.
    # Ops on weights stay nodes, which the engine folds once for the graph.
    class Folding
      # The engine bounds each result. This bounds the elements of them all, as a file may ask for a million folds.
      BUDGET = 1 << 24
      # Shapes and axes are folded whatever is left of that.
      LARGEST_SHAPE = 256

      # A value that is first built after its import gets a budget of its own.
      def self.current = Thread.current[:tensor_stream_rs_folding] || new

      def initialize
        @budget = BUDGET
      end

      def during(&) = FiberLocal.with(:tensor_stream_rs_folding, self, &)

      # @param inputs [Array<Value, nil>]
      # @param options [Hash] any of which may be a {Value}
      # @return [Tensor, Array<Tensor>, nil] the op's results, or nil if it must be left to a run
      def fold(name, inputs, options)
        operands = inputs.compact + options.values.grep(Value)
        return unless operands.all? { |value| value.constant && !value.weight? }

        results = Native.fold(name, inputs.map { |input| input&.constant }, native_options(options))
        results if results && afford?(results)
      end

      private

      def native_options(options)
        known = options.compact.transform_values { |value| value.is_a?(Value) ? value.known : value }
        known[:declared] = known[:data_type] if known.key?(:data_type)
        known.flatten
      end

      def afford?(results)
        size = results.is_a?(Array) ? results.sum(&:size) : results.size
        @budget -= size
        size <= LARGEST_SHAPE || @budget >= 0
      end
    end
  end
end
