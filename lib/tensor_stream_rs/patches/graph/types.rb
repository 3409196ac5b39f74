# frozen_string_literal: true

module TensorStreamRs
  module Patches
    # TensorStream lacks int8, and `Types` has no name for the 64-bit integers.
    module MissingTypes
      %i[INTEGER_TYPES NUMERIC_TYPES].each do |list|
        TensorStream::Ops.const_set(list, (TensorStream::Ops.send(:remove_const, list) + [:int8]).freeze)
      end

      %i[int8 int64 uint64].each { |type| TensorStream::Types.define_singleton_method(type) { type } }

      # A row that has the right class already is copied, not converted one element at a time.
      def cast_dtype(value, dtype)
        row = value.is_a?(Array) && dtype.is_a?(Symbol)
        if row && (Inference::Types.float?(dtype) ? value.all?(Float) : Inference::Types.integer?(dtype) && value.all?(Integer))
          return value.dup
        end

        name = dtype.is_a?(Hash) ? dtype[:dtype] : dtype
        super(value, (name == :int8) ? :int16 : dtype)
      end

      TensorStream::Tensor.singleton_class.prepend(self)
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

      TensorStream::Utils.prepend(self)
    end
  end
end
