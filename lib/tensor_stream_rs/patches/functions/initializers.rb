# frozen_string_literal: true

module TensorStreamRs
  module Patches
    # `random_uniform_initializer` drops its bounds, and `constant_initializer` rounds its value to float32 and
    # repeats a whole Array in every place. All of them ignore a misspelt type.
    module HostInitializers
      def constant_initializer(value, dtype: nil, verify_shape: false)
        HostInitializers.typed(dtype) { ConstantInitializer.new(value, dtype) }
      end

      def random_uniform_initializer(minval: 0, maxval: 1, seed: nil, dtype: nil)
        HostInitializers.typed(dtype) do
          TensorStream::Initializer.new(-> { _op(:random_uniform, minval: minval, maxval: maxval, seed: seed, data_type: dtype) })
        end
      end

      def zeros_initializer(**options) = HostInitializers.typed(options[:dtype]) { super }

      def ones_initializer(**options) = HostInitializers.typed(options[:dtype]) { super }

      def glorot_uniform_initializer(**options) = HostInitializers.typed(options[:dtype]) { super }

      def self.typed(dtype)
        Inference::Types.check(dtype)
        yield
      end
    end
  end
end
