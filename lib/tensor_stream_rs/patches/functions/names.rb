# frozen_string_literal: true

module TensorStreamRs
  module Patches
    # TensorStream lacks most of TensorFlow's names for element types (`tf.int64`), for indices (`tf.newaxis`) and for
    # groups of functions (`tf.linalg`).
    module Names
      # TensorStream has float32 already.
      Inference::Types::KNOWN.each do |type|
        define_method(type) { type } unless type == :float32
      end

      def bool = :boolean

      def half = :float16

      def double = :float64

      def newaxis = nil

      def ellipsis = :ellipsis

      def linalg = Linalg

      def random = RandomFunctions

      # {Bindings} fills these two with the aliases that are declared for them.
      module Linalg
      end

      module RandomFunctions
      end
    end

    # TensorStream's `layers` names a module that it does not have. This makes it this gem's {Layers}.
    module LayersName
      def layers = Layers
    end

    # `trainable_variables` takes no scope.
    module ScopedTrainables
      def trainable_variables(scope = nil)
        get_collection(TensorStream::GraphKeys::TRAINABLE_VARIABLES, scope)
      end
    end
  end
end
