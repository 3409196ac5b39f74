# frozen_string_literal: true

require_relative "../half_precision"

module TensorStreamRs
  module Host
    # `cast` does nothing when its input declares the wanted type, though it may hold another.
    module SkippedCasts
      def cast(input, dtype, name: nil)
        type = HalfPrecision.cast_type(dtype)
        Inference::Types.loose?(input) ? _op(:cast, input, data_type: type, name: name) : super(input, type, name: name)
      end

      TensorStream::Ops.prepend(self)
    end
  end
end
