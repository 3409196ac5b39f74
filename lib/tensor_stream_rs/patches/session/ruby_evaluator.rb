# frozen_string_literal: true

module TensorStreamRs
  module Patches
    # Replacements for two of the Ruby evaluator's ops.
    module RubyEvaluatorOps
      # A constant may hold a native tensor.
      def self.const(node)
        value = node.options[:value]
        value.is_a?(Tensor) ? value.to_a : value
      end

      # Its own handles only a vector, so no embedding table could train there.
      def self.gather_grad(node, grad, indices, shape)
        axis = node.options[:axis] || 0
        raise TensorStream::ValueError, "the Ruby evaluator gathers only along axis 0" unless axis.eql?(0)

        zero = TensorStream::Tensor.cast_dtype(0, node.data_type)
        width = shape.drop(1).reduce(1, :*)
        rows = Array.new(shape[0]) { Array.new(width, zero) }
        values = [grad].flatten
        [indices].flatten.each_with_index do |index, position|
          rows.fetch(index).map!.with_index { |sum, column| sum + values[position * width + column] }
        end
        TensorStream::TensorShape.reshape(rows, shape)
      end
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
    end
  end
end
