# frozen_string_literal: true

require_relative "provisional_shape"

module TensorStreamRs
  module Host
    # These functions turn a known shape into a constant, skip their op or raise because of it. They do not see
    # provisional shapes, so they build what they did before those were inferred.
    module BakedShapes
      def shape(input, **options)
        input = TensorStream.convert_to_tensor(input) unless input.is_a?(Array) && input.flatten.none?(TensorStream::Tensor)
        ProvisionalShape.hidden { super(input, **options) }
      end

      def shape_n(inputs, **options)
        ProvisionalShape.hidden { super(inputs.map { |input| TensorStream.convert_to_tensor(input) }, **options) }
      end

      %i[rank cast_axis reduce sum reduce_sum prod reduce_prod].each do |function|
        define_method(function) { |*arguments, **options| ProvisionalShape.hidden { super(*arguments, **options) } }
      end

      TensorStream::Ops.prepend(self)

      # The test that `shape` uses.
      module FullShapes
        def shape_full_specified(tensor) = tensor.shape&.known? || false

        TensorStream::OpHelper.prepend(self)
      end

      # The same, under `TensorStream.nn`.
      module Networks
        %i[bias_add sparse_softmax_cross_entropy_with_logits].each do |function|
          define_method(function) { |*arguments, **options| ProvisionalShape.hidden { super(*arguments, **options) } }
        end

        TensorStream::NN.singleton_class.prepend(self)
      end
    end
  end
end
