# frozen_string_literal: true

module TensorStreamRs
  module Patches
    # TensorStream's `relu` cannot be told from any other maximum.
    module Relu
      # A maximum that is marked, as its slope at 0 is 0.
      def relu(features, name: nil)
        TensorStream.check_allowed_types(features, TensorStream::Ops::NUMERIC_TYPES)
        _op(:max, *TensorStream.apply_data_type_coercion(features, 0), relu: true, name: "relu_#{name}")
      end
    end

    # A literal bias takes the value's type, and a provisional shape is no reason to refuse the value.
    module BiasAdd
      def bias_add(value, bias, **options)
        bias = Literals.operand_for(value, bias) if value.is_a?(TensorStream::Tensor)
        Inference::ProvisionalShape.hidden { super(value, bias, **options) }
      end
    end

    # TensorStream's `l2_normalize` computes in float16 throughout, where squares overflow.
    module L2Normalize
      def l2_normalize(x, epsilon: 1e-12, **options)
        HalfPrecision.compute(x, epsilon) { |input, least| super(input, epsilon: least, **options) }
      end
    end

    # `conv2d` lacks dilations, explicit padding and NCHW. {Ops::Convolutions} describes those arguments.
    module Conv2d
      # @param filter [TensorStream::Tensor] of shape [height, width, in_channels, out_channels]
      def conv2d(input, filter, strides, padding, dilations:, data_format:, name:)
        has_plain_window = dilations.nil? && %w[SAME VALID].include?(padding) && (strides in [_, _, _, _])
        return super(input, filter, strides, padding, name:) if has_plain_window && data_format == "NHWC"

        Ops::Composite.build(:conv2d, name) do |check|
          Ops::Convolutions.build(:conv2d, check, input, filter, data_format, strides:, padding:, dilations:)
        end
      end
    end
  end
end
