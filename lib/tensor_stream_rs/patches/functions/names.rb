# frozen_string_literal: true

module TensorStreamRs
  module Patches
    # TensorFlow's names for element types, indices and groups of functions.
    module Names
      Inference::Types::KNOWN.to_h { |type| [type, type] }.merge(bool: :boolean, half: :float16, double: :float64).each do |name, type|
        define_method(name) { type } unless name == :float32
      end

      def newaxis = nil

      def ellipsis = :ellipsis

      def linalg = Linalg

      def random = RandomFunctions

      # {Bindings} fills these two.
      module Linalg
      end

      module RandomFunctions
      end
    end

    # `TensorStream.layers` is this gem's {Layers}.
    module LayersName
      def layers = Layers
    end

    # `trainable_variables` takes no scope.
    module ScopedTrainables
      def trainable_variables(scope = nil) = get_collection(TensorStream::GraphKeys::TRAINABLE_VARIABLES, scope)
    end
  end
end
