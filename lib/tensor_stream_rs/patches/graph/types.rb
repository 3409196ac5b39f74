# frozen_string_literal: true

module TensorStreamRs
  module Patches
    # `Types` has no names for these.
    module TypeNames
      def int8 = :int8

      def int64 = :int64

      def uint64 = :uint64
    end

    # `cast_dtype` lacks int8.
    module MissingTypes
      # A row that has the right class already is copied, not converted one element at a time.
      def cast_dtype(value, dtype)
        row = value.is_a?(Array) && dtype.is_a?(Symbol)
        if row && (Inference::Types.float?(dtype) ? value.all?(Float) : Inference::Types.integer?(dtype) && value.all?(Integer))
          return value.dup
        end

        name = dtype.is_a?(Hash) ? dtype[:dtype] : dtype
        super(value, (name == :int8) ? :int16 : dtype)
      end
    end

    # The type checks raise a bare RuntimeError. They also refuse integers of two widths, such as an `argmax` and int64
    # labels, though the engine widens those without loss.
    module TypeChecks
      def check_allowed_types(input, types)
        return input if !input.is_a?(TensorStream::Tensor) || input.data_type.nil? || IntegerArrays.variable?(input)
        return if types.include?(input.data_type.to_sym)

        raise TensorStream::ValueError,
          "#{input.user_line}: Parameter data type #{input.data_type} passed not in #{types.join(",")}"
      end

      def check_data_types(*operands)
        tensors = operands.grep(TensorStream::Tensor)
        typed = tensors.reject { |tensor| TypeChecks.adaptable?(tensor) }
        all_integers = typed.all? { |tensor| Inference::Types.integer?(tensor.data_type) }
        all_integers ? super(typed.first || tensors.first) : super(*typed)
      end

      # A native value that was given as an operand keeps its own type, and is promoted with its partner.
      def self.adaptable?(tensor) = (tensor.is_a?(NativeConstant) && tensor.internal?) || IntegerArrays.variable?(tensor)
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
