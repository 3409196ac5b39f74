# frozen_string_literal: true

module TensorStreamRs
  module Patches
    # `random_uniform_initializer` drops its bounds, and `constant_initializer` rounds its value to float32 and repeats
    # a whole Array in every place. All of TensorStream's initializers ignore a misspelt type.
    module HostInitializers
      def constant_initializer(value, dtype: nil, verify_shape: false)
        Inference::Types.check(dtype)
        ConstantInitializer.new(value, dtype)
      end

      def random_uniform_initializer(minval: 0, maxval: 1, seed: nil, dtype: nil)
        Inference::Types.check(dtype)
        build = -> { _op(:random_uniform, minval:, maxval:, seed:, data_type: dtype) }
        TensorStream::Initializer.new(build)
      end

      def zeros_initializer(**options)
        Inference::Types.check(options[:dtype])
        super
      end

      def ones_initializer(**options)
        Inference::Types.check(options[:dtype])
        super
      end

      def glorot_uniform_initializer(**options)
        Inference::Types.check(options[:dtype])
        super
      end
    end
  end
end
