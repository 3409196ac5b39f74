# frozen_string_literal: true

require_relative "../literals"

module TensorStreamRs
  module Host
    # An Array takes the type of its first or last item, so `[1, 2.5]` loses its fraction; every Integer is int32;
    # a Rational gives nil; and tensors are noticed only at the top of an Array.
    module LiteralTypes
      def constant(value, dtype: nil, **options)
        raise TensorStream::ValueError, "a constant must be real, not #{value}" if value.is_a?(Complex) && !value.imaginary.zero?

        value = Float(value) if value.is_a?(Numeric) && !value.integer?
        type = Literals.type(value) unless dtype
        return super unless type

        last = value
        last = last.last while last.is_a?(Array)
        LiteralTypes.note(super(value, dtype: type, **options), last)
      end

      def convert_to_tensor(value, dtype: nil, name: nil)
        return value if value.nil? || value.is_a?(TensorStream::Tensor)

        if value.is_a?(Array) && value.none?(TensorStream::Tensor) && Literals.leaves(value).any?(TensorStream::Tensor)
          return TensorStream.stack(value)
        end

        type = Literals.type(value) unless dtype
        type ? LiteralTypes.note(super(value, dtype: type, name: name), value) : super
      end

      # Marks a constant to which TensorStream, going by `sample`, would have given another type.
      def self.note(constant, sample)
        constant.op.loosely_typed = true if constant.data_type != TensorStream::Tensor.detect_type(sample)
        constant
      end

      TensorStream::Utils.prepend(self)
    end
  end
end
