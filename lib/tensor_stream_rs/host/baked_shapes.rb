# frozen_string_literal: true

require_relative "../inference"

module TensorStreamRs
  module Host
    # These functions turn a known shape into a constant, skip their op or raise because of it. They do not see
    # provisional shapes, so they build what they did before those were inferred.
    module BakedShapes
      def shape(input, **options)
        input = TensorStream.convert_to_tensor(input) unless input.is_a?(Array) && input.flatten.none?(TensorStream::Tensor)
        Inference::ProvisionalShape.hidden { super(input, **options) }
      end

      def shape_n(inputs, **options)
        Inference::ProvisionalShape.hidden { super(inputs.map { |input| TensorStream.convert_to_tensor(input) }, **options) }
      end

      def rank(*, **) = Inference::ProvisionalShape.hidden { super }

      def cast_axis(*, **) = Inference::ProvisionalShape.hidden { super }

      def reduce(*, **) = Inference::ProvisionalShape.hidden { super }

      def sum(*, **) = Inference::ProvisionalShape.hidden { super }

      def reduce_sum(*, **) = Inference::ProvisionalShape.hidden { super }

      def prod(*, **) = Inference::ProvisionalShape.hidden { super }

      def reduce_prod(*, **) = Inference::ProvisionalShape.hidden { super }

      TensorStream::Ops.prepend(self)

      # The test that `shape` uses.
      module FullShapes
        def shape_full_specified(tensor) = tensor.shape&.known? || false

        TensorStream::OpHelper.prepend(self)
      end

      # The same, under `TensorStream.nn`.
      module Networks
        def bias_add(*, **) = Inference::ProvisionalShape.hidden { super }

        def sparse_softmax_cross_entropy_with_logits(*, **) = Inference::ProvisionalShape.hidden { super }

        TensorStream::NN.singleton_class.prepend(self)
      end
    end
  end
end
