# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    # Applies ops to {Value}s. With small constant inputs they run at once.
    module Building
      MOST_OUTPUTS = 1 << 16

      # An engine op. Its inputs, and any option, may be values.
      def op(name, *inputs, **options)
        values = inputs.map { |input| Value.from(input) }
        folded = Folding.current.fold(name, values, options)
        return constants(folded) if folded

        computed = options.select { |_, value| value.is_a?(Value) }
        apply(*values, *computed.values) do |*nodes|
          BuildContext.with(check_shapes: false) do
            TensorStream._op(name, *nodes.first(inputs.size), **options, **computed.keys.zip(nodes.drop(inputs.size)).to_h)
          end
        end
      end

      def output_limited(count) = (count > MOST_OUTPUTS) ? raise(LimitError, "#{count} results are too many") : count

      # The first `count` results of an engine op that has several.
      def outputs(name, count, *inputs)
        output_limited(count)
        values = inputs.map { |input| Value.from(input) }
        folded = Folding.current.fold(name, values, {})
        return constants(folded.first(count)) if folded.is_a?(Array)

        apply(*values) do |*nodes|
          all = TensorStream._op(name, *nodes)
          Array.new(count) { |position| TensorStream._op(:index, all, position) }
        end
      end

      # Gives the block the nodes of `inputs`, and wraps the node or the Array of nodes that it builds.
      def apply(*inputs)
        values = inputs.map { |input| Value.from(input) }
        given = values.compact
        weight = given.any?(&:weight?) && given.all?(&:invariant?)
        results = yield(*values.map { |value| value&.node })
        results.is_a?(Array) ? results.map { |node| Value.of(node, weight:) } : Value.of(results, weight:)
      end

      def constants(tensors)
        tensors.is_a?(Array) ? tensors.map { |tensor| Value.constant(tensor) } : Value.constant(tensors)
      end

      # An elementwise op. Numbers take the type of the last value.
      def map(name, *operands, **options)
        dtype = operands.grep(Value).last.dtype
        aligned(*operands.map { |operand| Value.from(operand, dtype) }) { |stored, _| op(name, *stored, **options) }
      end

      def where(condition, if_true, if_false)
        dtype = [if_true, if_false].grep(Value).fetch(0).dtype
        aligned(condition, Value.from(if_true, dtype), Value.from(if_false, dtype)) do |operands, _|
          flags, values = operands[0], operands.drop(1)
          # TensorStream's `where` would take a vector of flags to pick rows.
          if [nil, 1].include?(flags.dims&.size)
            flags = values.reduce(flags) { |all, value| (value.dims && all.dims) ? all.with_rank(value.rank) : all.expand(value.shape) }
          end
          op(:where, flags, *values)
        end
      end

      # Sinks the first pending transpose among `values` past the block's ops, so that data stays NHWC between NCHW ops.
      # @yieldparam stored [Array<Value>]
      # @yieldparam place [Proc] gives the axis of `stored` that one of the values' is
      # @yieldreturn [Value, Array<Value>] of the same rank
      def aligned(*values)
        order = values.filter_map { |value| value.order }.first
        return yield(values, :itself.to_proc) unless order && values.all? { |value| value.dims && value.rank <= order.size }

        inverse = order.each_index.sort_by { |axis| order[axis] }
        stored = values.map { |value| value.rank.zero? ? value : value.with_rank(order.size).transpose(inverse) }
        results = yield(stored, ->(axis) { order[axis] || raise(FormatError, "axis #{axis} is outside rank #{order.size}") })
        results.is_a?(Array) ? results.map { |result| result.transpose(order) } : results.transpose(order)
      end

      def concat(parts, axis)
        return Value.vector(parts.flat_map(&:items), parts.fetch(0).dtype) if parts.all?(&:items) && !parts.all?(&:constant)

        aligned(*parts) { |stored, place| op(:concat, place.call(axis), *stored) }
      end

      # The integers from `first` up to `limit`, or none.
      def range(first, limit) = op(:range, first, map(:max, Value.from(limit), first), 1, bounded: true)
    end
  end
end
