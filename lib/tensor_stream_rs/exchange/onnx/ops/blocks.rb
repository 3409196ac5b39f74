# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    module Onnx
      # Microsoft's ops on weights of a few bits, where each block has its own scale and zero point.
      class Blocks < Importer
        include Shared::QuantizedProducts

        # The sizes of a weight with a row for each column of a product. A row's last block may be partly unused.
        Geometry = Struct.new(:rows, :depth, :bits, :block_size)

        class Geometry
          def blocks = (depth + block_size - 1) / block_size

          def row_bytes = blocks * block_size * bits / 8
        end

        # The `accuracy_level` that lets the input be rounded to int8.
        INT8_ACCURACY = 4

        # `groups` gives the block of each position in a row, for weights that were quantized out of order.
        define "com.microsoft.MatMulNBits" do |x, weights, scales, zeros = nil, groups = nil, bias = nil,
          k:, n:, block_size:, bits: 4, accuracy_level: 0, weight_prepacked: 0|

          raise Unsupported, "weight_prepacked = #{weight_prepacked}" unless weight_prepacked.zero?

          geometry = Geometry.new(n, k, checked_bits(bits), block_size)
          check_sizes(geometry, x, weights)
          zeros = float_zeros(zeros, geometry) if zeros
          product = if inference_only? && bits >= 4 && groups.nil?
            weights = weights.reshape([n, geometry.row_bytes]) unless weights.dims&.first == n
            quantize_input = accuracy_level == INT8_ACCURACY
            op(:block_mat_mul, x, weights, scales, zeros, bits:, block_size:, quantize_input:)
          else
            onnx("MatMul", x, dequantized_rows(weights, scales, zeros, groups, geometry).transpose([1, 0]))
          end
          bias ? product + bias : product
        end

        # The table is of int4 or uint4, or else of bytes that hold fields of `bits`.
        define "com.microsoft.GatherBlockQuantized" do |table, indices, scales, zeros = nil,
          bits: 4, block_size: 128, gather_axis: 0, quantize_axis: 1|

          raise Unsupported, "block_size = #{block_size}" unless block_size.positive?

          positions = indices.from_start(table.size(gather_axis))
          if table.is_a?(Narrow)
            scaling = Scaling.of(table, scales, zeros, axis: quantize_axis, block_size:)
            next Dequantized.new(table, scaling, scales.dtype).gather(gather_axis, positions)
          end

          along_rows = table.axis(gather_axis).zero? && table.axis(quantize_axis).positive?
          raise Unsupported, "bytes that are not gathered by rows" unless table.dtype == :uint8 && along_rows

          list = positions.reshape([-1])
          levels = Bits.unpack(table.take(0, list), checked_bits(bits))
          row_scales = scales.take(0, list)
          row_zeros = zeros_of_rows(zeros, list, row_scales, bits)
          rows = Scaling.of(levels, row_scales, row_zeros, axis: quantize_axis, block_size:).dequantize(levels)
          rows.reshape(concat([positions.shape, Value.vector(rows.sizes.drop(1))], 0))
        end

        private

        def checked_bits(bits)
          raise Unsupported, "bits = #{bits}" unless [2, 4, 8].include?(bits)

          bits
        end

        def check_sizes(geometry, x, weights)
          block_size = geometry.block_size
          raise Unsupported, "block_size = #{block_size}" unless block_size.positive? && (block_size % 8).zero?
          unless Inference::Dims.agree?([x.dims&.last], [geometry.depth])
            raise FormatError, "its input of shape #{x.dims} does not have K = #{geometry.depth} columns"
          end

          size = weights.dims && Inference::Dims.product(weights.dims)
          raise Unsupported, "empty weights" if size&.zero?
          return if size.nil? || size == geometry.rows * geometry.row_bytes

          raise FormatError, "its weights of shape #{weights.dims} do not suit its attributes"
        end

        def default_zero(bits) = 1 << (bits - 1)

        # Zero points of uint8 are packed as the weights are, and each row's start at a whole byte.
        # @return [Value] of shape [rows, blocks]
        def float_zeros(zeros, geometry)
          return zeros.reshape([geometry.rows, geometry.blocks]) if zeros.float?

          known = zeros.constant
          return unpacked_zeros(zeros, geometry) unless known

          Value.constant(Eager.compute(known) { |bytes| unpacked_zeros(bytes, geometry) })
        end

        def unpacked_zeros(bytes, geometry)
          fields = Bits.unpack(bytes.reshape([geometry.rows, -1]), geometry.bits)
          fields.slice(1, 0, geometry.blocks).cast(:float32)
        end

        # @return [Value] of shape [rows, depth]
        def dequantized_rows(weights, scales, zeros, groups, geometry)
          bytes = weights.reshape([geometry.rows, geometry.row_bytes])
          levels = Bits.unpack(bytes, geometry.bits).slice(1, 0, geometry.depth)
          blocks = groups ? groups.slice(0, 0, geometry.depth) : range(0, geometry.depth) / geometry.block_size
          steps = levels.cast(:float32) - (zeros ? zeros.take(1, blocks) : default_zero(geometry.bits))
          steps * scales.reshape([geometry.rows, geometry.blocks]).take(1, blocks)
        end

        # The zero points that go with the `scales` of the rows at `positions`.
        def zeros_of_rows(zeros, positions, scales, bits)
          return Value.from(default_zero(bits), :uint8).expand(scales.shape) unless zeros

          Bits.unpack(zeros.take(0, positions), bits).slice(-1, 0, scales.size(-1))
        end
      end
    end
  end
end
