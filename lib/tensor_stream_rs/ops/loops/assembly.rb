# frozen_string_literal: true

module TensorStreamRs
  module Ops
    module Loops
      # Checks what a user gave for one loop, and makes its node.
      # @api private
      class Assembly
        class << self
          # `stack` has the shape of `rows`, even when both are empty.
          def prepend_row(stack, row, rows)
            TensorStream.concat([TensorStream.expand_dims(row, 0), TensorStream.reshape(stack, TensorStream.shape(rows))], 0)
          end
        end

        def initialize(name, **callables)
          @name = name.to_s
          @graph = TensorStream.get_default_graph
          callables.each do |role, callable|
            refuse "#{role} must be callable, not #{callable.class}" unless callable.respond_to?(:call)
          end
        end

        def sequences(values)
          tensors = values.map { |value| tensor(value, "elems") }
          refuse "elems must have at least one axis" if tensors.any? { |rows| rows.shape.ndims.eql?(0) }
          tensors
        end

        # @yieldparam variables [Array]
        # @yieldparam rows [Array] this iteration's row of each sequence
        # @yieldreturn [Hash] any of `condition`, `results` and `stacked` (a list, or `:results`)
        # @return [Array] the final loop variables, and the stacked values
        def build(initial: [], sequences: [], limit: nil)
          outer = {initial: initial.map { |value| tensor(value, "a start value") }, sequences: sequences, limit: limits(limit)}
          frame = LoopFrame.new(@graph, @name)
          inner = frame.build do
            variables = outer[:initial].map { |start| frame.variable(start) }
            rows = sequences.map { |sequence| frame.row(sequence) }
            {variables: variables, rows: rows, **body(yield(variables, rows), variables)}
          end
          inputs, options = Sections.arguments(frame.name, inner[:control].empty? ? "none" : "condition", **outer, **inner)
          node = TensorStream._op(:while_loop, *inputs, **options, name: @name)
          outputs = Array.new(initial.size + inner[:stacked].size) do |position|
            TensorStream.index(node, position, name: "#{@name}/output")
          end
          [outputs.take(initial.size), outputs.drop(initial.size)]
        end

        # `values` as tensors, which must have these `types` if any are given.
        def typed(values, types)
          return values.map { |value| tensor(value, "a result") } unless types

          refuse "its body gives #{values.size} values, not #{types.size}" unless values.size == types.size
          values.zip(types).each_with_index.map do |(value, type), position|
            result = tensor(value, "result #{position}", type)
            given, wanted = [result.data_type, type].map { |name| Inference::Types.canonical(name) }
            if given != wanted && given != :unknown && wanted != :unknown
              refuse "result #{position} of its body is #{given}, but must be #{wanted}"
            end
            result
          end
        end

        # The leaves of what the body gave, which must be nested as its state is.
        def leaves(nest, results) = nest.flatten(results) { |problem| refuse(problem) }

        private

        def body(parts, variables)
          results = typed(parts.fetch(:results, []), variables.map { |variable| variable.data_type })
          stacked = parts.fetch(:stacked, [])
          {control: parts.key?(:condition) ? [condition(parts[:condition])] : [], results: results, stacked: stacked.equal?(:results) ? results : stacked}
        end

        def condition(value)
          result = tensor(value, "the condition")
          refuse "the condition must be a scalar, not of shape #{result.shape.shape}" if result.shape.ndims&.positive?
          refuse "the condition must be a boolean or a number, not a string" if result.data_type == :string
          result
        end

        def limits(value)
          return [] if value.nil?

          limit = tensor(value, "maximum_iterations")
          whole = Inference::Types.integer?(limit.data_type) && !limit.shape.ndims&.positive?
          refuse "maximum_iterations must be an integer scalar, and not negative" if !whole || (value.is_a?(Integer) && value.negative?)
          [limit]
        end

        # A literal takes `type`, unless that would change its kind or lose a fraction.
        def tensor(value, role, type = nil)
          case value
          when TensorStream::Tensor, Numeric, Array, String, true, false then nil
          else refuse "#{role} must be a tensor, not #{value.nil? ? "nil" : value.class}" unless value.respond_to?(:shape)
          end
          # Destructuring one tensor, as in `|(c, h)|`, leaves nil in all but the first name.
          if value.is_a?(Array) && Literals.leaves(value).any?(NilClass)
            refuse "#{role} holds nil; to keep an Array's parts, make one of them a tensor"
          end
          own = Literals.type(value)
          fits = own && (Inference::Types.float?(type) || (Inference::Types.integer?(type) && Inference::Types.integer?(own)))
          result = TensorStream.convert_to_tensor(value, dtype: (type if fits))
          LoopFrame.check(@graph, [result])
          result.op
        end

        def refuse(problem) = raise(TensorStream::ValueError, "loop #{@name}: #{problem}")
      end
    end
  end
end
