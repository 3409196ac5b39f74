# frozen_string_literal: true

require_relative "narrow"

module TensorStreamRs
  module Exchange
    module Onnx
      # A weight of a {NarrowType}. Products and gathers read a 4-bit matrix as it is packed. For any other use it is
      # unpacked to bytes.
      class Packed < Narrow
        # @param tensor [PackedTensor]
        # @return [Narrow]
        def self.of_tensor(tensor)
          return new(tensor, :rows) if tensor.size > MAX_FOLDED_SIZE

          Narrow.new(Value.constant(tensor.unpacked), tensor.type)
        end

        # @param order [:rows, :columns] `:columns` for the transpose of a matrix
        def initialize(tensor, order)
          dims = (order == :rows) ? tensor.shape : tensor.shape.reverse
          super(Value.new(tensor.type.dtype, dims, weight: true) { unpacked.node }, tensor.type) # steep:ignore
          @tensor = tensor
          @order = order
        end

        # @return [Value] a constant with a byte for each element
        def unpacked
          @unpacked ||= in_own_graph do
            elements = @tensor.unpacked
            Value.constant((@order == :rows) ? elements : elements.transpose([1, 0]))
          end
        end

        # @return [Value, nil] as {PackedTensor#lines}; nil unless it is a 4-bit matrix whose rows are whole bytes
        def packed_rows
          return unless type.bits == 4 && rank == 2 && size(1).known.even?

          @packed_rows ||= in_own_graph { Value.constant(@tensor.lines(@order)) }
        end

        def transpose(permutation)
          return super unless rank == 2 && permutation == [1, 0]

          Packed.new(@tensor, (@order == :rows) ? :columns : :rows)
        end

        def take(axis, positions)
          bytes = packed_rows if axis.zero?
          return super unless bytes

          Bits.unpack(bytes.take(0, positions), type.bits).cast(dtype) + type.range.begin
        end
      end
    end
  end
end
