# frozen_string_literal: true

module TensorStreamRs
  module Patches
    # `cast` does nothing when its input declares the wanted type, though it may hold another.
    module Casts
      def cast(input, dtype, name: nil)
        type = (dtype == :float16) ? BuildContext.current.half_cast_type : dtype
        Literals.loose?(input) ? _op(:cast, input, data_type: type, name: name) : super(input, type, name: name)
      end
    end
  end
end
