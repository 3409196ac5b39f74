# frozen_string_literal: true

module TensorStreamRs
  module Patches
    # `cast` does nothing when its input declares the wanted type, though float32 may hold {IntegerArrays}.
    module Casts
      def cast(input, dtype, name: nil)
        type = (dtype == :float16) ? BuildContext.current.half_cast_type : dtype
        may_hold_integers = type == :float32 && input.is_a?(TensorStream::Tensor) && IntegerArrays.any_in?(input.graph)
        may_hold_integers ? _op(:cast, input, data_type: type, name:) : super(input, type, name:)
      end
    end
  end
end
