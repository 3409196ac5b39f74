# frozen_string_literal: true

module TensorStreamRs
  module Patches
    # TensorStream's static shapes are wrong for broadcasts, negative axes, strides and branches, and missing for most
    # of a model. Take them from {Inference}.
    module StaticShapes
      def infer_shape(node)
        return super unless Inference.defines?(node.operation)

        shape = Inference.shape(node)
        # TensorStream wants only the lengths, so the node is handed the whole object apart.
        node.inferred_shape = shape
        shape.shape
      end
    end

    # TensorStream folds `shape(x)` to a constant whenever this is true, even if the shape is only provisional.
    # `known?` can hide such a shape (see {Inference::ProvisionalShape}).
    module FullShapes
      def shape_full_specified(tensor) = tensor.shape&.known? || false
    end

    # TensorStream's tensors lack TensorFlow's `get_shape` and `set_shape`.
    module ShapeAccessors
      def get_shape = shape

      # Adds to what is known of the shape. Later ops go by it, and a feed must have it.
      def set_shape(dims)
        wanted = Inference::Dims.from(dims)
        known = shape.shape
        unless Inference::Dims.agree?(known, wanted)
          raise TensorStream::ValueError, "set_shape: #{name} has shape #{known}, not #{wanted}"
        end
        return unless wanted

        Inference.declare(op, Inference::Dims.merge([known, wanted].compact))
        self.shape = op.shape
        self.rank = op.rank
        nil
      end
    end
  end
end
