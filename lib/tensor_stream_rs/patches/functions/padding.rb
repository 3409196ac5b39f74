# frozen_string_literal: true

module TensorStreamRs
  module Patches
    # TensorStream pads only with zeros, and has no `constant_values:`.
    module Padding
      def pad(tensor, paddings, mode: "CONSTANT", name: nil, constant_values: 0)
        return super(tensor, paddings, mode:, name:) if constant_values.eql?(0) || !mode.to_s.casecmp?("CONSTANT")

        Ops::Composite.build(:pad, name) do |check|
          input = check.tensor(tensor)
          filler = check.tensor(Literals.operand_for(input, constant_values), "constant_values")
          filler = check.ranked(filler, 0..0, "constant_values")

          # Ones that are padded with zeros show where the input is.
          ones = TensorStream.ones(_op(:shape, input), dtype: :int32)
          is_input = _op(:pad, ones, paddings) > 0
          _op(:where, is_input, _op(:pad, input, paddings), filler)
        end
      end
    end
  end
end
