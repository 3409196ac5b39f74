# frozen_string_literal: true

module TensorStreamRs
  module Patches
    # TensorStream's static shapes are wrong for broadcasts, negative axes, strides and branches, and missing for most of
    # a model. Take them from {Inference}, and give the node the whole shape, as TensorStream keeps only the lengths.
    module StaticShapes
      def infer_shape(node)
        return super unless Inference.defines?(node.operation)

        (node.inferred_shape = Inference.shape(node)).shape
      end
    end

    # The test by which `shape` folds to a constant. It must go through `known?`, which hides provisional shapes.
    module FullShapes
      def shape_full_specified(tensor) = tensor.shape&.known? || false
    end
  end
end
