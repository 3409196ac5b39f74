# frozen_string_literal: true

module TensorStreamRs
  module Host
    # The Ruby evaluator's `gather_grad` handles only a vector, so no embedding table could train there.
    module GatheredRows
      def self.scatter(grad, indices, shape, zero)
        width = shape.drop(1).reduce(1, :*)
        rows = Array.new(shape[0]) { Array.new(width, zero) }
        values = [grad].flatten
        [indices].flatten.each_with_index do |index, position|
          rows.fetch(index).map!.with_index { |sum, column| sum + values[position * width + column] }
        end
        TensorStream::TensorShape.reshape(rows, shape)
      end

      TensorStream::Evaluator::RubyEvaluator.register_op(:gather_grad) do |_context, node, (grad, indices, shape)|
        raise TensorStream::ValueError, "the Ruby evaluator gathers only along axis 0" unless (node.options[:axis] || 0).eql?(0)

        GatheredRows.scatter(grad, indices, shape, TensorStream::Tensor.cast_dtype(0, node.data_type))
      end
    end
  end
end
