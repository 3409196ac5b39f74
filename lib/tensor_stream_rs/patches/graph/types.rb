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

    # The type checks raise a bare RuntimeError, and would refuse programs that relied on a type now corrected.
    module TypeChecks
      def check_allowed_types(input, types)
        return input if !input.is_a?(TensorStream::Tensor) || input.data_type.nil? || Literals.loose?(input)
        return if types.include?(input.data_type.to_sym)

        raise TensorStream::ValueError, "#{input.user_line}: Parameter data type #{input.data_type} passed not in #{types.join(",")}"
      end

      def check_data_types(*operands)
        loose, strict = operands.partition { |operand| Literals.loose?(operand) }
        super(*strict) || super(*loose.first(1))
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
