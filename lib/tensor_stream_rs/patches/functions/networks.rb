# frozen_string_literal: true

module TensorStreamRs
  module Patches
    # TensorStream's `relu` is a plain maximum, whose slope at 0 is 1. This marks the node, so that its slope there
    # is 0, as in TensorFlow.
    module Relu
      def relu(features, name: nil)
        TensorStream.check_allowed_types(features, TensorStream::Ops::NUMERIC_TYPES)
        input, zero = TensorStream.apply_data_type_coercion(features, 0)
        _op(:max, input, zero, relu: true, name: "relu_#{name}")
      end
    end

    # `bias_add` leaves a literal bias as float32 whatever the value's type, and refuses a value for a static shape
    # that is only provisional.
    module BiasAdd
      def bias_add(value, bias, **options)
        bias = Literals.operand_for(value, bias) if value.is_a?(TensorStream::Tensor)
        Inference::ProvisionalShape.hidden { super(value, bias, **options) }
      end
    end

    # TensorStream's `l2_normalize` computes in float16 throughout, where squares overflow.
    module L2Normalize
      def l2_normalize(x, epsilon: 1e-12, **options)
        HalfPrecision.compute(x, epsilon) do |wide_x, wide_epsilon|
          super(wide_x, epsilon: wide_epsilon, **options)
        end
      end
    end

    # `conv2d` lacks dilations, explicit padding and NCHW. {Ops::Convolutions} describes those arguments.
    module Conv2d
      # @param filter [TensorStream::Tensor] of shape [height, width, in_channels, out_channels]
      def conv2d(input, filter, strides, padding, dilations:, data_format:, name:)
        has_plain_window = dilations.nil? && (padding in "SAME" | "VALID") && (strides in [_, _, _, _])
        return super(input, filter, strides, padding, name:) if has_plain_window && data_format == "NHWC"

        Ops::Composite.build(:conv2d, name) do |check|
          Ops::Convolutions.build(:conv2d, check, input, filter, data_format, strides:, padding:, dilations:)
        end
      end
    end
  end
end
