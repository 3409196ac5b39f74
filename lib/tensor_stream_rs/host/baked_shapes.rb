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

      def rank(*arguments, **options) = Inference::ProvisionalShape.hidden { super(*arguments, **options) }

      def cast_axis(*arguments, **options) = Inference::ProvisionalShape.hidden { super(*arguments, **options) }

      def reduce(*arguments, **options) = Inference::ProvisionalShape.hidden { super(*arguments, **options) }

      def sum(*arguments, **options) = Inference::ProvisionalShape.hidden { super(*arguments, **options) }

      def reduce_sum(*arguments, **options) = Inference::ProvisionalShape.hidden { super(*arguments, **options) }

      def prod(*arguments, **options) = Inference::ProvisionalShape.hidden { super(*arguments, **options) }

      def reduce_prod(*arguments, **options) = Inference::ProvisionalShape.hidden { super(*arguments, **options) }

      TensorStream::Ops.prepend(self)

      # The test that `shape` uses.
      module FullShapes
        def shape_full_specified(tensor) = tensor.shape&.known? || false

        TensorStream::OpHelper.prepend(self)
      end

      # The same, under `TensorStream.nn`.
      module Networks
        def bias_add(*arguments, **options) = Inference::ProvisionalShape.hidden { super(*arguments, **options) }

        def sparse_softmax_cross_entropy_with_logits(*arguments, **options) = Inference::ProvisionalShape.hidden { super(*arguments, **options) }

        TensorStream::NN.singleton_class.prepend(self)
      end
    end
  end
end
