# frozen_string_literal: true

module TensorStreamRs
  module Ops
    module Loops
      # Checks what a user gave for one loop, and builds its `while_loop` node.
      # @api private
      class Assembly
        # @param callables [Hash] the user's functions, by the names that an error should give them
        def initialize(name, **callables)
          @name = name.to_s
          @graph = TF.get_default_graph
          callables.each do |role, callable|
            refuse "#{role} must be callable, not #{callable.class}" unless callable.respond_to?(:call)
          end
        end

        # `values` as tensors that have rows.
        def sequences(values)
          tensors = values.map { |value| to_node(value, "elems") }
          refuse "elems must have at least one axis" if tensors.any? { |sequence| sequence.shape.ndims.eql?(0) }
          tensors
        end

        # Builds the loop. The block is called once, to build its body.
        #
        # @param initial [Array] the start values of the loop variables
        # @param sequences [Array] tensors whose rows the iterations take in turn
        # @param limit [Integer, TensorStream::Tensor, nil] the most iterations
        # @yieldparam variables [Array]
        # @yieldparam rows [Array] this iteration's row of each sequence
        # @yieldreturn [Hash] any of `condition`; `results`, the variables' next values; and `stacked`, the values to
        #   collect from every iteration, or `:results` to collect those
        # @return [Array] the final loop variables, and the stacked values
        def build(initial: [], sequences: [], limit: nil)
          parts = Parts.new
          parts.initial = initial.map { |value| to_node(value, "a start value") }
          parts.sequences = sequences
          parts.limit = [checked_limit(limit)] unless limit.nil?

          frame = LoopFrame.new(@graph, @name)
          frame.build do
            parts.variables = parts.initial.map { |start| frame.variable(start) }
            parts.rows = sequences.map { |sequence| frame.row(sequence) }
            add_body(parts, yield(parts.variables, parts.rows))
          end

          control = parts.control.empty? ? "none" : "condition"
          node = TF._op(:while_loop, *parts.inputs, **parts.options(frame.name, control), name: @name)
          finals = outputs(node, first: 0, count: initial.size)
          stacks = outputs(node, first: initial.size, count: parts.stacked.size)
          [finals, stacks]
        end

        # `values` as tensors, which must have these `types` if any are given.
        def typed(values, types)
          return values.map { |value| to_node(value, "a result") } unless types

          refuse "its body gives #{values.size} values, not #{types.size}" unless values.size == types.size
          values.each_with_index.map { |value, position| typed_result(value, types[position], position) }
        end

        # The leaves of what the body gave, which must be nested as its state is.
        def leaves(nest, results)
          nest.flatten(results) { |problem| refuse(problem) }
        end

        private

        def add_body(parts, body)
          parts.results = typed(body.fetch(:results, []), parts.variables.map(&:data_type))
          parts.control = [checked_condition(body[:condition])] if body.key?(:condition)
          stacked = body.fetch(:stacked, [])
          parts.stacked = stacked.equal?(:results) ? parts.results : stacked
        end

        def outputs(node, first:, count:)
          Array.new(count) { |offset| TF.index(node, first + offset, name: "#{@name}/output") }
        end

        def typed_result(value, type, position)
          result = to_node(value, "result #{position}", type)
          given = Types.canonical(result.data_type)
          wanted = Types.canonical(type)
          return result if given == wanted || given == :unknown || wanted == :unknown

          refuse "result #{position} of its body is #{given}, but must be #{wanted}"
        end

        def checked_condition(value)
          condition = to_node(value, "the condition")
          shape = condition.shape
          refuse "the condition must be a scalar, not of shape #{shape.shape}" if shape.ndims&.positive?
          refuse "the condition must be a boolean or a number, not a string" if condition.data_type == :string
          condition
        end

        def checked_limit(value)
          limit = to_node(value, "maximum_iterations")
          integer_scalar = Types.integer?(limit.data_type) && !limit.shape.ndims&.positive?
          negative = value.is_a?(Integer) && value.negative?
          refuse "maximum_iterations must be an integer scalar, and not negative" if !integer_scalar || negative
          limit
        end

        # @param type [Symbol, nil] the type that a literal should have
        def to_node(value, role, type = nil)
          refuse "#{role} must be a tensor, not #{value.nil? ? "nil" : value.class}" unless convertible?(value)
          # Destructuring one tensor, as in `|(c, h)|`, leaves nil in all but the first name.
          if value.is_a?(Array) && Literals.leaves(value).any?(NilClass)
            refuse "#{role} holds nil; to keep an Array's parts, make one of them a tensor"
          end

          tensor = TF.convert_to_tensor(value, dtype: literal_fits?(value, type) ? type : nil)
          LoopFrame.check(@graph, [tensor])
          tensor.op
        end

        def convertible?(value)
          case value
          when TensorStream::Tensor, Numeric, Array, String, true, false then true
          else value.respond_to?(:shape)
          end
        end

        # Whether `value` is a literal that can take `type` without changing its kind or losing a fraction.
        def literal_fits?(value, type)
          own_type = Literals.type(value)
          return false unless own_type

          Types.float?(type) || (Types.integer?(type) && Types.integer?(own_type))
        end

        def refuse(problem)
          raise TensorStream::ValueError, "loop #{@name}: #{problem}"
        end
      end
    end
  end
end
