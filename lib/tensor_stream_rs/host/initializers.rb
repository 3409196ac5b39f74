# frozen_string_literal: true

module TensorStreamRs
  module Host
    # `random_uniform_initializer` drops its bounds, and `constant_initializer` rounds its value to float32 and
    # repeats a whole Array in every place.
    module Initializers
      # Builds its value once the variable's shape and type are known.
      class Constant < TensorStream::Initializer
        def initialize(value, dtype)
          @value = value
          super(-> { build(nil, dtype) })
        end

        def build(dims, dtype)
          if @value.is_a?(Array)
            TensorStream.constant(@value, dtype: dtype, shape: dims).op
          else
            TensorStream._op(:fill, nil, TensorStream.convert_to_tensor(@value, dtype: dtype))
          end
        end

        def shape = (TensorStream::TensorShape.new(TensorStream.shape_eval(@value)) if @value.is_a?(Array))
      end

      def constant_initializer(value, dtype: nil, verify_shape: false) = Constant.new(value, dtype)

      def random_uniform_initializer(minval: 0, maxval: 1, seed: nil, dtype: nil)
        TensorStream::Initializer.new(-> { _op(:random_uniform, minval: minval, maxval: maxval, seed: seed, data_type: dtype) })
      end

      TensorStream::Ops.prepend(self)
    end
  end
end
