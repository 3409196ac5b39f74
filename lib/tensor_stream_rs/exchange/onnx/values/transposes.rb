# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    module Onnx
      # The transposes of weight matrices, which are never left pending. The engine shares a table between a gather and
      # a product only if both read the same weight, so a transpose of a transpose is cancelled here.
      module Transposes
        SWAP = [1, 0].freeze

        # As {Value#transpose}.
        def self.apply(value, permutation)
          return value.transpose(permutation) unless value.weight? && permutation == SWAP

          source = source_of(value)
          return source if source

          swapped = value.transpose(SWAP)
          swapped.origin = Value::Origin.new("Transpose", [value], {perm: SWAP})
          swapped
        end

        # @return [Tensor, nil] the elements of a constant matrix, or of the transpose of one
        def self.known_elements(value)
          value.constant || source_of(value)&.constant&.transpose(SWAP)
        end

        # @return [Value, nil] the matrix that `value` is the transpose of
        def self.source_of(value)
          origin = value.made_by("Transpose")
          origin.inputs.first if origin && value.dims&.size == 2 && origin.attributes.fetch(:perm, SWAP) == SWAP
        end
      end
    end
  end
end
