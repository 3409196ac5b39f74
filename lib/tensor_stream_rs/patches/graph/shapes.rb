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

      TensorStream::InferShape.singleton_class.prepend(self)
    end

    # The public helper for broadcasts, which users' own ops inherit as their rule.
    module Broadcasts
      def infer_shape(left, right)
        left, right = Inference::Dims.from(left), Inference::Dims.from(right)
        return unless left && right

        dims = catch(:unknown) { Inference::Dims.broadcast(left, right) }
        # TensorStream's suite expects an unknown length to stay unknown.
        dims&.each_with_index&.map do |length, axis|
          length if [left, right].all? { |side| side.fetch(axis - dims.size, 1) }
        end
      end

      TensorStream::TensorShape.singleton_class.prepend(self)
    end

    # The test by which `shape` folds to a constant. It must go through `known?`, which hides provisional shapes.
    module FullShapes
      def shape_full_specified(tensor) = tensor.shape&.known? || false

      TensorStream::OpHelper.prepend(self)
    end

    # The Ruby evaluator asserts that a result has its static shape. That cannot hold for an empty tensor, whose
    # nested Arrays lose their inner lengths, nor after a checkpoint changes a variable's shape.
    module ShapeAssertion
      def invoke(node, context)
        result = super
        shape = node.shape
        if shape&.known? && (shape.is_a?(Inference::ProvisionalShape) || shape.shape.include?(0)) && shape_eval(result) != shape.shape
          # Not through the setter: nothing about the computation has changed.
          node.instance_variable_set(:@shape, TensorStream::TensorShape.new(nil))
        end
        result
      end

      TensorStream::Evaluator::RubyEvaluator.prepend(self)
    end
  end
end
