# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    # The small constants of one import, such as the shapes and axes that rules need to know. Ops on them are folded,
    # and equal ones share a node. Ops on weights stay nodes, which the engine folds once for the graph.
    class Folding
      KEY = :tensor_stream_rs_folding
      # The engine bounds each result. This bounds the elements of them all, as a file may ask for a million folds.
      BUDGET = 1 << 24
      # Shapes and axes are folded whatever is left of the budget.
      MAX_SHAPE_SIZE = 256
      # Larger constants are seldom equal, and cost more to compare.
      MAX_SHARED_SIZE = 16

      # A value that is first built after its import gets a budget of its own.
      def self.current = Thread.current[KEY] || new

      def initialize
        @budget = BUDGET
        @by_content = {}
        @literals = {}
      end

      # Makes this the current one. All that the block builds must be in one graph.
      def during(&) = FiberLocal.with(KEY, self, &)

      # @param inputs [Array<Value, nil>]
      # @param options [Hash] any of which may be a {Value}
      # @return [Tensor, Array<Tensor>, nil] the op's results, or nil if it must be left to a run
      def fold(name, inputs, options)
        return unless inputs.all? { |input| input.nil? || foldable?(input) }
        return unless options.all? { |_, option| !option.is_a?(Value) || foldable?(option) }

        results = Native.fold(name, inputs.map { |input| input&.constant }, native_options(options))
        results if results && afford?(results)
      end

      # The Value of an earlier tensor that is equal to this one, or else the block's.
      def share(tensor)
        return yield if tensor.size > MAX_SHARED_SIZE || tensor.dtype == :string

        @by_content[[tensor.dtype, tensor.shape, tensor.to_binary]] ||= yield
      end

      # As {#share} for numbers in Ruby. Rules repeat the same few, which need no tensor after the first time.
      def share_literal(numbers, dtype)
        return yield unless literal?(numbers)

        values = (@literals[dtype] ||= {})
        values[numbers] || (values[numbers.dup] = yield)
      end

      private

      def literal?(numbers)
        case numbers
        when Integer then true
        when Float then !numbers.zero? # A Hash takes -0.0 for 0.0.
        when Array then numbers.size <= MAX_SHARED_SIZE && numbers.all?(Integer)
        else false
        end
      end

      def foldable?(value) = !value.constant.nil? && !value.weight?

      def native_options(options)
        known = options.compact.transform_values { |value| value.is_a?(Value) ? value.known : value }
        known[:declared] = known[:data_type] if known.key?(:data_type)
        known.flatten
      end

      def afford?(results)
        size = results.is_a?(Array) ? results.sum(&:size) : results.size
        @budget -= size
        size <= MAX_SHAPE_SIZE || @budget >= 0
      end
    end
  end
end
