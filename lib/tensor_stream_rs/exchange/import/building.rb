# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    # Applies the engine's ops to {Value}s. An op whose inputs are all small constants is folded at once.
    #
    # An *operand* is a Value, a {Tensor}, or numbers in Ruby; see {Value.from}.
    module Building
      MAX_OUTPUTS = 1 << 16

      # One of the engine's ops. An input that is nil is left out, and any option may be a {Value}.
      def op(name, *inputs, **options)
        apply(name, inputs.map { |input| Value.from(input) unless input.nil? }, options)
      end

      # The first `count` results of an op that has several.
      def outputs(name, count, *inputs)
        check_output_count(count)
        values = inputs.map { |input| Value.from(input) }
        folded = Folding.current.fold(name, values, {})
        return folded.first(count).map { |tensor| Value.constant(tensor) } if folded.is_a?(Array)

        all = new_node(name, values.map(&:node), {})
        weight = weight_from?(values)
        Array.new(count) { |position| Value.of(new_node(:index, [all, Value.from(position).node], {}), weight:) }
      end

      # An elementwise op. Numbers take the type of the last Value among the operands.
      def map(name, *operands, **options)
        values = operands.all?(Value) ? (_ = operands) : typed_alike(operands)
        sink_transpose(values) { |stored| apply(name, stored, options) }
      end

      # Chooses element by element, with broadcasting. One of the choices may be a number.
      def where(condition, if_true, if_false)
        dtype = values_among([if_true, if_false]).fetch(0).dtype
        sink_transpose([condition, Value.from(if_true, dtype), Value.from(if_false, dtype)]) do |stored|
          choices = stored.drop(1)
          op(:where, unambiguous_flags(stored.fetch(0), choices), *choices)
        end
      end

      def concat(parts, axis)
        if parts.all?(&:items) && !parts.all?(&:constant)
          return Value.vector(parts.flat_map(&:list), parts.fetch(0).dtype)
        end

        sink_transpose(parts) { |stored, layout| op(:concat, layout.stored_axis(axis), *stored) }
      end

      # The product of some lengths, which is 1 for none.
      def product(lengths)
        lengths.reduce(:*) || Value.from(1)
      end

      # The integers from `start` up to `limit`, or none.
      def range(start, limit)
        op(:range, start, map(:max, Value.from(limit), start), 1, bounded: true)
      end

      # A range of any type and step. One that points the wrong way is empty, where the engine would refuse it.
      def stepped_range(start, limit, step)
        limit = where(step > 0, map(:max, limit, start), map(:min, limit, start))
        numbers = op(:range, start, limit, step, bounded: true, dtype: start.dtype)
        numbers.dims ? numbers : numbers.with_checked_rank(1)
      end

      # A random op. It is never folded, as each run draws anew.
      def random(name, shape, dtype, seed, **options)
        Value.of(TensorStream._op(name, shape.node, dtype:, seed: seed&.to_i, **options))
      end

      # Runs the block's ops beneath the first pending transpose among `values`, and leaves that transpose pending on
      # their results. This is how images stay NHWC between a model's NCHW ops.
      # @yieldparam stored [Array<Value>] the values, with their axes in the stored order
      # @yieldparam layout [Layout] which gives the stored axis for each of the values' own
      # @yieldreturn [Value, Array<Value>] of the same rank
      def sink_transpose(values)
        position = values.index(&:layout)
        layout = position && values.fetch(position).layout
        return yield(values, Layout::PLAIN) unless layout && values.all? { |value| layout.fits?(value) }

        results = yield(values.map { |value| layout.to_stored(value) }, layout)
        return results.transpose(layout.order) unless results.is_a?(Array)

        results.map { |result| result.transpose(layout.order) }
      end

      private

      def apply(name, values, options)
        folded = Folding.current.fold(name, values, options)
        return Value.constant(folded) if folded.is_a?(Tensor)

        operands = values
        if options.any? { |_, option| option.is_a?(Value) }
          operands += values_among(options.values)
          options = with_nodes(options)
        end
        node = new_node(name, values.map { |value| value&.node }, options)
        Value.of(node, weight: weight_from?(operands))
      end

      def values_among(operands) = _ = operands.select { |operand| operand.is_a?(Value) }

      def typed_alike(operands)
        dtype = values_among(operands).fetch(-1).dtype
        operands.map { |operand| Value.from(operand, dtype) }
      end

      def with_nodes(options)
        options.transform_values { |option| option.is_a?(Value) ? option.node : option }
      end

      # Shapes are not checked, since a branch that never runs may hold any.
      def new_node(name, inputs, options)
        graph = TensorStream::Graph.get_default_graph
        return graph.add_op!(name, *inputs, options) unless graph.get_dependency_scope

        BuildContext.with(check_shapes: false) { TensorStream._op(name, *inputs, options) }
      end

      # Whether a result of these operands is computed from weights and constants alone.
      def weight_from?(operands)
        operands.all? { |operand| operand.nil? || operand.invariant? } && operands.any? { |operand| operand&.weight? }
      end

      def check_output_count(count)
        raise LimitError, "#{count} results are too many" if count > MAX_OUTPUTS
      end

      # TensorStream's `where` would take a vector of flags to pick rows, so such flags get the choices' rank.
      def unambiguous_flags(flags, choices)
        return flags unless [nil, 1].include?(flags.dims&.size)

        choices.reduce(flags) do |grown, choice|
          (choice.dims && grown.dims) ? grown.with_rank(choice.rank) : grown.expand(choice.shape)
        end
      end
    end
  end
end
