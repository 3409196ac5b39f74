# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    # What every export rule may use: appending ONNX nodes, and making and converting their operands.
    #
    # A *source* is a {Term}, a TensorStream node that has been written, or numbers in Ruby.
    module Emitting
      private

      # Appends an ONNX node. Integers among its inputs become int64 constants, and Floats take the first term's type.
      # An attribute that is nil is left out.
      # @param type [Symbol, nil] of the result; by default the first input's
      # @return [Term]
      def onnx(op, *inputs, type: nil, **attributes)
        onnx_outputs(op, *inputs, types: [type], **attributes).fetch(0)
      end

      # As {#onnx}, for an op with several outputs.
      # @return [Array<Term>]
      def onnx_outputs(op, *inputs, types:, **attributes)
        operands = input_terms(inputs)
        result_types = types.map { |type| type || operands.compact.fetch(0).dtype }
        dtype = operands.drop(OperandTypes.positions(op).begin).compact.fetch(0).dtype
        carrier = OperandTypes.carrier(op, dtype)
        return append(op, operands, result_types, attributes) if carrier == dtype

        append_carried(op, operands, result_types, attributes, dtype, carrier)
      end

      # Computes in `carrier` what is of `dtype`.
      def append_carried(op, operands, types, attributes, dtype, carrier)
        wide_operands = operands.each_with_index.map do |operand, position|
          (operand && OperandTypes.positions(op).cover?(position)) ? cast(operand, carrier) : operand
        end
        gives_flags = OperandTypes::COMPARISONS.include?(op)
        wide_types = types.map { |type| (type == dtype && !gives_flags) ? carrier : type }
        results = append(op, wide_operands, wide_types, attributes)
        results = results.map { |result| saturated(result, dtype) } if %w[ReduceMax ReduceMin].include?(op)
        results.each_with_index.map { |result, position| cast(result, types.fetch(position)) }
      end

      # The maximum of nothing is the carrier's lowest number, which must become that of `dtype`.
      def saturated(extreme, dtype)
        range = OperandTypes.range(dtype)
        onnx("Clip", extreme, range.begin, range.end)
      end

      def append(op, operands, types, attributes)
        export.require_opset(Export::STRING_EQUALITY_OPSET) if op == "Equal" && operands.first&.dtype == :string
        results = types.map do |type|
          name = export.names.claim(node.name)
          Term.new(type) { name }
        end
        input_names = operands.map { |operand| operand ? operand.name : "" }
        block.nodes << Onnx::Messages.node(op, input_names, results.map(&:name), attributes.compact)
        results
      end

      # nil stands for an optional input that is left out.
      def input_terms(inputs)
        float_type = inputs.filter_map { |input| input.dtype if input.is_a?(Term) }.first
        terms = inputs.map do |input|
          next if input.nil?

          [input].flatten.any?(Float) ? term(input, float_type) : term(input)
        end
        terms.pop while terms.last.nil?
        terms
      end

      # An op with a boolean result.
      def predicate(op, *operands) = onnx(op, *operands, type: :boolean)

      def where(condition, if_true, if_false)
        onnx("Where", condition, if_true, if_false, type: if_true.dtype)
      end

      # @param dtype [Symbol, nil] for numbers in Ruby; Integers are int64 by default
      # @return [Term] of any source
      def term(source, dtype = nil)
        return source if source.is_a?(Term)
        return block.find(source.op) if source.is_a?(TensorStream::Tensor)
        return vector(source) if source.is_a?(Array) && source.any? { |item| item in Term | TensorStream::Tensor }

        dtype ||= :int64 if [source].flatten.all?(Integer)
        constant(Tensor.new(source, dtype:))
      end

      def constant(tensor, name = "#{node.name}/constant")
        export.initializers.constant(tensor, name)
      end

      # Joins integers, and scalars and vectors of them, into one vector.
      def vector(items)
        onnx("Concat", *items.map { |item| int64_list(item) }, axis: 0)
      end

      # A source as a vector of int64, which is how ONNX takes shapes and axes.
      def int64_list(source)
        given = term(source)
        elements = given.constant
        return term(elements.reshape(-1).to_a.map(&:to_i)) if elements

        flat = (given.rank == 1) ? given : onnx("Reshape", given, [-1])
        cast(flat, :int64)
      end

      # The elements of an input or an option, where ONNX wants an attribute.
      # @param role [String, Symbol] what an error calls it
      def constant_value(source, role)
        return source unless source in Term | TensorStream::Tensor

        elements = term(source).constant or raise Unsupported, "its #{role} is not a constant"
        elements.to_a
      end

      # A boolean option, as ONNX's 0 or 1.
      def flag(key)
        constant_value(options[key], key) ? 1 : 0
      end

      def cast(x, dtype)
        return x if x.dtype == dtype
        raise Unsupported, "it converts strings" if [x.dtype, dtype].include?(:string)

        elements = x.constant
        return constant(elements.cast(dtype)) if elements

        onnx("Cast", x, to: Onnx::TYPES.index(dtype), type: dtype).with_dims(x.dims)
      end

      # Casts to one common type, which ONNX wants where the engine promotes.
      def promoted(*terms)
        common = terms.map(&:dtype).reduce do |type, other|
          next other if type == :boolean

          Inference::Types.promote(type, other) || other
        end
        terms.map { |operand| cast(operand, common) }
      end

      # As {#promoted}, with float32 in place of an integer type.
      def floats(*terms)
        promoted(*terms).map { |operand| float(operand) }
      end

      def float(x)
        x.float? ? x : cast(x, :float32)
      end

      def declared_type = Inference::Types.canonical(node.data_type)

      # Casts to the type that the node declares.
      def as_declared(x) = cast(x, declared_type)

      def shape_of(x)
        onnx("Shape", x, type: :int64).with_dims([x.rank])
      end

      # The length of an axis, as a scalar.
      def length_of(x, axis) = onnx("Gather", shape_of(x), axis)

      # Of a slice of strings, ONNX Runtime's Gather copies only the first. So their positions are gathered instead.
      def gather(x, indices, axis)
        return onnx("Gather", x, indices, axis:) if x.dtype != :string || x.rank == 1

        positions = onnx("Reshape", count_to(onnx("Size", x, type: :int64)), shape_of(x), allowzero: 1)
        onnx("Gather", onnx("Reshape", x, [-1]), onnx("Gather", positions, indices, axis:))
      end

      # Zeros, or empty strings.
      def blank(dtype, shape)
        onnx("Expand", constant(Tensor.new(shape: [], dtype:)), int64_list(shape))
      end

      def filled(number, dtype, shape)
        onnx("Expand", term(number, dtype), int64_list(shape))
      end

      # The int64 vector from 0 up to `limit`.
      def count_to(limit)
        onnx("Range", 0, onnx("Reshape", int64_list(limit), []), 1)
      end

      # @param axes [Object, nil] nil for all axes. An empty list reduces none.
      def reduce(op, x, axes, keepdims:)
        return onnx(op, x, keepdims:) unless axes

        onnx(op, x, int64_list(axes), keepdims:, noop_with_empty_axes: 1)
      end
    end
  end
end
