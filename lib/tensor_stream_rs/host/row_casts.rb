# frozen_string_literal: true

module TensorStreamRs
  module Host
    # Making a constant converts each element with a call of its own, even when it has the right class already.
    module RowCasts
      def cast_dtype(value, dtype)
        return super unless value.is_a?(Array) && dtype.is_a?(Symbol)

        ready = Inference::Types.float?(dtype) ? value.all?(Float) : Inference::Types.integer?(dtype) && value.all?(Integer)
        ready ? value.dup : super
      end

      TensorStream::Tensor.singleton_class.prepend(self)
    end
  end
end
