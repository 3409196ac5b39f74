# frozen_string_literal: true

module TensorStreamRs
  module Host
    # TensorStream lacks int8, and `Types` has no name for the 64-bit integers.
    module MissingTypes
      %i[INTEGER_TYPES NUMERIC_TYPES].each do |list|
        TensorStream::Ops.const_set(list, (TensorStream::Ops.send(:remove_const, list) + [:int8]).freeze)
      end

      %i[int8 int64 uint64].each { |type| TensorStream::Types.define_singleton_method(type) { type } }

      def cast_dtype(value, dtype)
        name = dtype.is_a?(Hash) ? dtype[:dtype] : dtype
        super(value, (name == :int8) ? :int16 : dtype)
      end

      TensorStream::Tensor.singleton_class.prepend(self)
    end
  end
end
