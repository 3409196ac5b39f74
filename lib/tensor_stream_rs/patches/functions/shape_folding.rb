# frozen_string_literal: true

module TensorStreamRs
  module Patches
    # TensorStream's `shape`, `shape_n` and `rank` fold a known static shape into a constant. That is wrong for a
    # provisional shape, which restoring a checkpoint may yet change, so such shapes are hidden while they run.
    module ShapeFolding
      def shape(input, **options)
        is_literal_array = input.is_a?(Array) && input.flatten.none?(TensorStream::Tensor)
        input = TensorStream.convert_to_tensor(input) unless is_literal_array
        ShapeFolding.note_if_variable(input)
        Inference::ProvisionalShape.hidden { super(input, **options) }
      end

      def shape_n(inputs, **options)
        tensors = inputs.map { |input| TensorStream.convert_to_tensor(input) }
        tensors.each { |tensor| ShapeFolding.note_if_variable(tensor) }
        Inference::ProvisionalShape.hidden { super(tensors, **options) }
      end

      def rank(*arguments, **options)
        Inference::ProvisionalShape.hidden { super(*arguments, **options) }
      end

      # A variable's own shape is still folded, as initializers need it before the variable has a value. The graph
      # remembers this, so that a restore refuses to change that shape.
      def self.note_if_variable(input)
        return unless input.is_a?(TensorStream::Variable) && input.shape.known?

        input.graph.folded_shapes << input.name
      end
    end
  end
end
