# frozen_string_literal: true

module TensorStreamRs
  module Patches
    # `TensorStream::Types` has no names for these three.
    module TypeNames
      def int8 = :int8

      def int64 = :int64

      def uint64 = :uint64
    end

    # `Tensor.cast_dtype` lacks int8, and is slow on large Arrays, as it recurses into every element.
    module LiteralCasts
      def cast_dtype(value, dtype)
        return value.dup if LiteralCasts.row_of_type?(value, dtype)

        type = dtype.is_a?(Hash) ? dtype[:dtype] : dtype
        # It only turns elements into Integers, so any width will do.
        dtype = :int16 if type == :int8
        super
      end

      # Whether `value` is a flat Array whose elements have the right class already.
      def self.row_of_type?(value, dtype)
        return false unless value.is_a?(Array) && dtype.is_a?(Symbol)
        return value.all?(Float) if Inference::Types.float?(dtype)

        Inference::Types.integer?(dtype) && value.all?(Integer)
      end
    end

    # The type checks raise a bare RuntimeError. They also refuse integers of two widths, such as an `argmax` and
    # int64 labels, though the engine widens those without loss.
    module TypeChecks
      def check_allowed_types(input, types)
        return input if !input.is_a?(TensorStream::Tensor) || input.data_type.nil? || IntegerArrays.variable?(input)
        return if types.include?(input.data_type.to_sym)

        raise TensorStream::ValueError,
          "#{input.user_line}: Parameter data type #{input.data_type} passed not in #{types.join(",")}"
      end

      # Passes on to TensorStream only the operands whose types must be equal.
      def check_data_types(*operands)
        tensors = operands.grep(TensorStream::Tensor)
        strictly_typed = tensors.reject { |tensor| TypeChecks.adaptable?(tensor) }
        all_integers = strictly_typed.all? { |tensor| Inference::Types.integer?(tensor.data_type) }
        return super(strictly_typed.first || tensors.first) if all_integers

        super(*strictly_typed)
      end

      # Whether the tensor may meet one of any type. A {Tensor} that was given as an operand is promoted with its
      # partner, and {IntegerArrays} serve as integers or floats.
      def self.adaptable?(tensor)
        (tensor.is_a?(NativeConstant) && tensor.internal?) || IntegerArrays.variable?(tensor)
      end
    end

    # A stitch skips type inference, and takes the type of its first part alone.
    module StitchTypes
      def initialize(*_arguments)
        super
        @data_type = Inference.type(self) || @data_type
      end
    end
  end
end
