# frozen_string_literal: true

module TensorStreamRs
  module Patches
    # TensorStream's `cast` does nothing when its input declares the wanted type, though the values may have another.
    module Casts
      # When these ops declare an integer type, their values really have it.
      TRUE_TO_TYPE = %i[const placeholder shape size rank].freeze

      def cast(input, dtype, name: nil)
        type = (dtype == :float16) ? BuildContext.current.half_cast_type : dtype
        return _op(:cast, input, data_type: type, name:) if Casts.values_may_differ?(input, type)

        super(input, type, name:)
      end

      # A float32 tensor may hold {IntegerArrays}. A tensor of integers may hold a fraction that a variable was given,
      # or a value that has outgrown its type.
      def self.values_may_differ?(input, type)
        return false unless input.is_a?(TensorStream::Tensor)
        return IntegerArrays.any_in?(input.graph) if type == :float32

        type == input.data_type && Inference::Types.integer?(type) && !TRUE_TO_TYPE.include?(input.op.operation)
      end
    end
  end
end
