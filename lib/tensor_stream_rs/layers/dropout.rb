# frozen_string_literal: true

module TensorStreamRs
  module Layers
    # In training, zeroes a share of the values and scales the rest up.
    class Dropout < Layer
      # @param rate [Numeric] the share to drop
      def initialize(rate, name: nil)
        super(name:)
        valid = rate.is_a?(Numeric) && rate >= 0 && rate < 1
        refuse("needs a rate in [0, 1), not #{rate.inspect}") unless valid

        @rate = rate
      end

      # @return [TensorStream::Tensor]
      def call(input)
        x = floats(input)
        in_training(-> { TF.nn.dropout(x, rate: @rate) }, -> { x })
      end
    end
  end
end
