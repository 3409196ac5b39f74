# frozen_string_literal: true

module TensorStreamRs
  module Patches
    # TensorStream pads only with zeros.
    module Padding
      def pad(tensor, paddings, mode: "CONSTANT", name: nil, constant_values: 0)
        return super(tensor, paddings, mode:, name:) if constant_values.eql?(0) || !mode.to_s.casecmp?("CONSTANT")

        Ops::Composite.build(:pad, name) do |check|
          input = check.tensor(tensor)
          filler = check.ranked(check.tensor(Literals.operand_for(input, constant_values), "constant_values"), 0..0, "constant_values")
          inside = _op(:pad, TensorStream.ones(_op(:shape, input), dtype: :int32), paddings) > 0
          _op(:where, inside, _op(:pad, input, paddings), filler)
        end
      end
    end

    # TensorStream folds a known shape into a constant. A provisional one may yet change, so it is hidden meanwhile.
    module ShapeFolding
      def shape(input, **options)
        input = TensorStream.convert_to_tensor(input) unless input.is_a?(Array) && input.flatten.none?(TensorStream::Tensor)
        ShapeFolding.note(input)
        Inference::ProvisionalShape.hidden { super(input, **options) }
      end

      def shape_n(inputs, **options)
        tensors = inputs.map { |input| TensorStream.convert_to_tensor(input) }
        tensors.each { |tensor| ShapeFolding.note(tensor) }
        Inference::ProvisionalShape.hidden { super(tensors, **options) }
      end

      def rank(*arguments, **options) = Inference::ProvisionalShape.hidden { super(*arguments, **options) }

      # A variable's own shape is still folded, as initializers need it before the variable has a value. A restore
      # must then not change it.
      def self.note(input)
        input.graph.folded_shapes << input.name if input.is_a?(TensorStream::Variable) && input.shape.known?
      end
    end
  end
end
