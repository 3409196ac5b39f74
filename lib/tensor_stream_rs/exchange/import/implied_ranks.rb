# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    # Some ops take their first input in one rank only. Where inference lost that rank, the op thus tells it.
    module ImpliedRanks
      FIXED = {"DepthToSpace" => 4, "GRU" => 3, "LSTM" => 3, "RNN" => 3, "SpaceToDepth" => 4}.freeze
      # From this opset on, Gemm keeps the rank of its first input.
      GEMM_OF_ANY_RANK = 29
      # The position of the weights, which have the input's rank.
      WEIGHTS = {"Conv" => 1, "ConvInteger" => 1, "ConvTranspose" => 1, "QLinearConv" => 3}.freeze
      # These have a `kernel_shape`, with a length for each axis after the batch and the channels.
      POOLS = %w[AveragePool LpPool MaxPool].freeze

      # @return [Integer, nil]
      def self.of(node, inputs)
        return if node.op == "Gemm" && node.opset >= GEMM_OF_ANY_RANK

        position = WEIGHTS[node.op]
        return inputs[position]&.dims&.size if position

        window = node.attributes["kernel_shape"]
        (POOLS.include?(node.op) && window.is_a?(Array)) ? window.size + 2 : FIXED[node.op]
      end
    end
  end
end
