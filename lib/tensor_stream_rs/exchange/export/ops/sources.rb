# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    # Ops that make a tensor, or pass one on.
    class Writer
      define(:const) { [options[:value]].flatten.any?(TensorStream::Tensor) ? stacked(options[:value]) : export.stored(node) }
      define(:variable, :variable_v2) { export.stored(node) }
      define(:placeholder) { raise Unsupported, "the outputs need it, but it is not among the inputs" }

      # ONNX cannot fail on purpose, so checks are dropped.
      define(:stop_gradient, :composite, :placeholder_with_default, :ensure_shape, :check_numerics, :print) { |x| x }

      define :identity do |x|
        waits = Traversal.postorder(node.inputs.drop(1).flatten.compact.map(&:op)) { |wait| wait.inputs.flatten.compact.map(&:op) }
        change = waits.keys.find { |wait| Traits[wait.operation].updates || Traits[wait.operation].variable == :assign }
        change ? raise(Unsupported, "it waits for #{change.name}, which changes a variable") : x
      end

      {zeros: 0, ones: 1}.each do |operation, number|
        define(operation) { |shape| declared(filled(number, :int64, requested_shape(shape))) }
        define(:"#{operation}_like") { |x| declared(filled(number, :int64, shape_of(x))) }
      end

      define(:fill) { |shape, value| onnx("Expand", value, requested_shape(shape)) }

      define(:eye) { |rows, columns| declared(test("Equal", onnx("Unsqueeze", count_to(rows), [1]), count_to(columns))) }

      define :range do |*bounds|
        first, limit, delta = promoted(*bounds).map { |bound| (bound.rank == 0) ? bound : onnx("Reshape", bound, []) }
        # `range(n)` arrives as a start of n and a limit of 0.
        if !options[:bounded] && [nil, 0].include?(limit.constant&.to_a) && first.constant&.to_a != 0
          is_count = onnx("And", test("Equal", limit, term(0, limit.dtype)), test("Greater", onnx("Mul", first, delta), term(0, limit.dtype)))
          first, limit = choose(is_count, limit, first), choose(is_count, first, limit)
        end
        next declared(float_range(first, limit, delta)) if first.float?

        # ONNX's own inference takes an int32 that came from a shape for an int64.
        declared(onnx("Range", *[first, limit, delta].map { |bound| cast(bound, :int64) }))
      end

      define :one_hot do |indices, depth, on, off|
        axis = options[:axis] || -1
        raise Unsupported, "its input's rank is unknown" unless axis.negative? || indices.rank

        later = axis.negative? ? -1 - axis : indices.rank - axis
        classes = onnx("Reshape", count_to(depth), [-1, *[1] * later])
        on, off = promoted(on, off)
        choose(test("Equal", onnx("Unsqueeze", cast(indices, :int64), [axis]), classes), on, off)
      end

      define :random_uniform do |shape|
        low, high = {minval: 0, maxval: 1}.map { |key, default| Float(fixed(options[key] || default, key)) }
        drawn = draw("RandomUniformLike", filled(0.0, :float32, requested_shape(shape)), low:, high:)
        declared(Inference::Types.float?(declared_type) ? drawn : onnx("Floor", drawn))
      end

      define :random_standard_normal do |shape|
        mean, scale = {mean: 0, stddev: 1}.map { |key, default| Float(fixed(options[key] || default, key)) }
        declared(draw("RandomNormalLike", filled(0.0, :float32, requested_shape(shape)), mean:, scale:))
      end

      define(:multinomial) do |logits, count|
        declared(draw("Multinomial", cast(logits, :float32), sample_size: fixed(count, "count"), type: :int32))
      end

      private

      # ONNX's Range counts its steps in float64, which may give one more than the engine's count in float32.
      def float_range(first, limit, delta)
        return float_range(cast(first, :float32), cast(limit, :float32), cast(delta, :float32)) if first.dtype == :float16

        count = onnx("Ceil", onnx("Div", onnx("Sub", limit, first), delta))
        positions = cast(count_to(count), first.dtype)
        onnx("Add", first, onnx("Mul", positions, delta))
      end

      def stacked(value)
        return declared(term(value)) unless value.is_a?(Array)

        onnx("Concat", *value.map { |item| onnx("Unsqueeze", stacked(item), [0]) }, axis: 0)
      end

      def requested_shape(input) = list(input || Inference::Dims.from(options[:shape]) || raise(Unsupported, "its shape is unknown"))

      def count_to(limit) = onnx("Range", 0, onnx("Reshape", list(limit), []), 1)

      def draw(op, input, **attributes)
        export.note_draw(node)
        onnx(op, input, **attributes)
      end
    end
  end
end
