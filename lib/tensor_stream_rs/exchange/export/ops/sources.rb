# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    module Writers
      # Ops that make a tensor, or pass one on.
      class Sources < Writer
        define :const do
          value = options[:value]
          holds_nodes = [value].flatten.any?(TensorStream::Tensor)
          holds_nodes ? stacked(value) : export.initializers.value_of(node)
        end

        define(:variable, :variable_v2) { export.initializers.value_of(node) }
        define(:placeholder) { raise Unsupported, "the outputs need it, but it is not among the inputs" }

        define(:stop_gradient, :composite, :placeholder_with_default, :print) { |x| x }
        # ONNX cannot fail on purpose, so checks are dropped.
        define(:ensure_shape, :check_numerics) { |x| x }

        define :identity do |x|
          update = control_dependencies.find { |dependency| changes_variable?(dependency) }
          raise Unsupported, "it waits for #{update.name}, which changes a variable" if update

          x
        end

        {zeros: 0, ones: 1}.each do |operation, number|
          define(operation) { |shape| as_declared(filled(number, :int64, requested_shape(shape))) }
          define(:"#{operation}_like") { |x| as_declared(filled(number, :int64, shape_of(x))) }
        end

        define(:fill) { |shape, value| onnx("Expand", value, requested_shape(shape)) }

        define :eye do |rows, columns|
          row_numbers = onnx("Unsqueeze", count_to(rows), [1])
          as_declared(predicate("Equal", row_numbers, count_to(columns)))
        end

        define :range do |first, last, step|
          start, limit, delta = promoted(scalar(first), scalar(last), scalar(step))
          if may_be_count?(start, limit)
            swapped = count_given?(start, limit, delta)
            start, limit = where(swapped, limit, start), where(swapped, start, limit)
          end
          next as_declared(float_range(start, limit, delta)) if start.float?

          # ONNX's own inference takes an int32 that came from a shape for an int64.
          as_declared_or_wider(onnx("Range", cast(start, :int64), cast(limit, :int64), cast(delta, :int64)))
        end

        define :one_hot do |indices, depth, on_value, off_value|
          axis = options[:axis] || -1
          later_axes = axis.negative? ? -1 - axis : indices.rank! - axis
          classes = onnx("Reshape", count_to(depth), [-1, *[1] * later_axes])
          on, off = promoted(on_value, off_value)
          hits = predicate("Equal", onnx("Unsqueeze", cast(indices, :int64), [axis]), classes)
          where(hits, on, off)
        end

        define :random_uniform do |shape|
          low = float_option(:minval, 0)
          high = float_option(:maxval, 1)
          drawn = draw("RandomUniformLike", filled(0.0, :float32, requested_shape(shape)), low:, high:)
          drawn = onnx("Floor", drawn) unless Inference::Types.float?(declared_type)
          as_declared(drawn)
        end

        define :random_standard_normal do |shape|
          mean = float_option(:mean, 0)
          scale = float_option(:stddev, 1)
          as_declared(draw("RandomNormalLike", filled(0.0, :float32, requested_shape(shape)), mean:, scale:))
        end

        define :multinomial do |logits, count|
          sample_size = constant_value(count, "count")
          as_declared(draw("Multinomial", cast(logits, :float32), sample_size:, type: :int32))
        end

        private

        # Nested Arrays of nodes and numbers, as one tensor.
        def stacked(value)
          return as_declared(term(value)) unless value.is_a?(Array)

          rows = value.map { |item| onnx("Unsqueeze", stacked(item), [0]) }
          onnx("Concat", *rows, axis: 0)
        end

        # All that an `identity` waits for, directly or not.
        def control_dependencies
          direct = node.inputs.drop(1).flatten.compact.map(&:op)
          Traversal.postorder(direct) { |dependency| dependency.inputs.flatten.compact.map(&:op) }.keys
        end

        def changes_variable?(dependency)
          traits = Traits[dependency.operation]
          traits.updates || traits.variable == :assign
        end

        # An initializer has its shape in an option.
        def requested_shape(input)
          shape = input || Inference::Dims.from(options[:shape])
          raise Unsupported, "its shape is unknown" unless shape

          int64_list(shape)
        end

        def scalar(x)
          (x.rank == 0) ? x : onnx("Reshape", x, [])
        end

        # `range(n)` arrives as a start of n and a limit of 0.
        def may_be_count?(start, limit)
          return false if options[:bounded] || start.constant&.to_a == 0

          [nil, 0].include?(limit.constant&.to_a)
        end

        def count_given?(start, limit, delta)
          ends_at_zero = predicate("Equal", limit, term(0, limit.dtype))
          leads_away = predicate("Greater", onnx("Mul", start, delta), term(0, limit.dtype))
          onnx("And", ends_at_zero, leads_away)
        end

        # ONNX's Range counts its steps in float64, which may give one more than the engine's count in float32.
        def float_range(start, limit, delta)
          if start.dtype == :float16
            return float_range(cast(start, :float32), cast(limit, :float32), cast(delta, :float32))
          end

          count = onnx("Ceil", onnx("Div", onnx("Sub", limit, start), delta))
          positions = cast(count_to(count), start.dtype)
          onnx("Add", start, onnx("Mul", positions, delta))
        end

        def float_option(key, default)
          Float(constant_value(options[key] || default, key))
        end

        def draw(op, input, **attributes)
          export.note_random_node(node)
          onnx(op, input, **attributes)
        end
      end
    end
  end
end
