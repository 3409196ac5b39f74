# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    module Shared
      # Matrix products that read quantized integers as they are. Integer sums are scaled and then get their bias, as
      # the engine fuses them in that order.
      module QuantizedProducts
        # A sum of this many products of 8-bit differences always fits in int32.
        MAX_INTEGER_DEPTH = (1 << 31) / (255 * 255)
        # `block_mat_mul` takes blocks that are a multiple of this many bits.
        BLOCK_BITS = 32

        private

        # In int32. A vector is a row on the left and a column on the right.
        def integer_matmul(a, b, a_zero, b_zero)
          return integer_matmul(a, b.unsqueeze([1]), a_zero, b_zero).squeeze([-1]) if b.dims&.size == 1
          return integer_matmul(a.unsqueeze([0]), b, a_zero, b_zero).squeeze([-2]) if a.dims&.size == 1

          op(:quantized_mat_mul, a, b, a_zero && per_row(a_zero), b_zero)
        end

        # A scale or a zero point of a product's left operand, where a vector has an entry for each row.
        def per_row(parameter)
          is_vector = parameter.dims&.size == 1 && parameter.dims != [1]
          is_vector ? parameter.unsqueeze([1]) : parameter
        end

        def dequantize_sums(sums, scale, bias = nil)
          product = map(:dequantize, sums, scale)
          bias ? product + bias : product
        end

        # `(sums + bias) * factor`, in the order that the engine fuses.
        # @param bias [Value, nil] int32
        def scaled_sums(sums, bias, factor)
          dequantize_sums(sums, factor, bias && bias.cast(:float32) * factor)
        end

        # The product of two matrices, if `b` is {Onnx::Dequantized} in a way that a kernel can read.
        # @return [Value, nil]
        def dequantized_product(a, b)
          return unless b.is_a?(Onnx::Dequantized) && b.bytes? && b.dims && b.dtype == :float32
          return product_of_integers(a, b) if a.is_a?(Onnx::Dequantized) && integer_operands?(a, b)

          product_with_rows(a, b.transpose([1, 0])) if b.weight? && b.rank == 2
        end

        # A packed weight is not among them, as it would have to be unpacked.
        def integer_operands?(a, b)
          depth = b.dims&.at(-2) || a.dims&.last
          return false unless depth && depth <= MAX_INTEGER_DEPTH && a.bytes? && !b.stored.is_a?(Onnx::Packed)

          a.scaling.per_tensor? && b.scaling.only_along?(b.rank - 1)
        end

        def product_of_integers(a, b)
          sums = integer_matmul(a.stored, b.stored, a.scaling.zero, b.scaling.zero)
          dequantize_sums(sums, a.scaling.scale.widened * b.scaling.scale.widened)
        end

        # @param rows [Onnx::Dequantized] a weight with a row for each column of the result
        def product_with_rows(x, rows)
          integers = rows.stored
          bits = integers.is_a?(Onnx::Packed) ? integers.type.bits : 8
          block_size = kernel_block_size(rows)
          return unless block_size && bits >= 4 && (block_size * bits % BLOCK_BITS).zero?

          scaling = rows.scaling
          scales = for_each_block(scaling.scale, rows, block_size).widened
          zeros = scaling.zero ? for_each_block(scaling.zero, rows, block_size).cast(:float32) : Value.from(0, :float32)
          if integers.is_a?(Onnx::Packed)
            zeros -= integers.type.range.begin
            integers = integers.packed_rows
          end
          op(:block_mat_mul, x, integers, scales, zeros, bits:, block_size:)
        end

        # The kernel's rows are whole blocks, so a shorter last block makes all of them shorter.
        # @return [Integer, nil] nil if the blocks do not lie along the rows
        def kernel_block_size(rows)
          scaling = rows.scaling
          depth = rows.dims&.last
          return depth if depth.nil? || scaling.only_along?(0)

          given_size = scaling.block_size
          return unless given_size && scaling.axis == 1

          are_known = scaling.parameters.all? { |parameter| Onnx::Transposes.known_elements(parameter) }
          depth.gcd(given_size) if are_known
        end

        # A scale or a zero point, repeated for blocks that are shorter than the file's.
        def for_each_block(parameter, rows, block_size)
          given_size = rows.scaling.block_size
          elements = Onnx::Transposes.known_elements(parameter) if given_size && given_size != block_size
          return parameter unless given_size && elements

          blocks = (0...rows.size(1).known).step(block_size).map { |start| start / given_size }
          Value.constant(Onnx::Eager.compute(elements) { |given| given.take(1, Value.from(blocks)) })
        end
      end
    end
  end
end
