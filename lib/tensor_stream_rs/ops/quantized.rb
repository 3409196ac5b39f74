# frozen_string_literal: true

require_relative "matrices"

module TensorStreamRs
  module Ops
    # The rules of the ops that quantized models build. Only loaded models use those that have no gradient.
    # @api private
    module Quantized
      # Inputs: two matrices of 8-bit integers, and their zero points.
      Inference.define(:quantized_mat_mul, type: :int32) { |op| Matrices.product_dims(op) }
      Gradients.non_differentiable :quantized_mat_mul

      # Inputs: NHWC images and an HWIO filter of 8-bit integers, and their zero points.
      Inference.define :quantized_conv2d, type: :int32 do |op|
        images = op.dims?(0) || Array.new(4)
        filter = op.dims?(1) || Array.new(4)
        Inference::SlidingWindow.result_dims(images, filter, filter[3], op.options)
      end

      # Inputs: floats, a scale, and a zero point that has the result's type.
      Inference.define(:quantize, type: ->(op) { op.type(2) }) { |op| op.dims(0) }
      Gradients.non_differentiable :quantize

      # Inputs: integers, a scale that has the result's type, and perhaps a zero point.
      Inference.elementwise :dequantize, type: ->(op) { op.type(1) }

      # dz/dscale = x - zero
      Gradients.define :dequantize do |node, grad, needed|
        x, scale, *zero = node.inputs
        broadcasting(node, [false, needed[1]]) { mul(grad, op(:dequantize, x, ones_like(scale), *zero)) }
      end

      # Outputs: the input as uint8, its scale and its zero point.
      output_type = ->(op) { (op.output == 1) ? :float32 : :uint8 }
      Inference.define :dynamic_quantize, type: output_type, outputs: true do |op|
        op.output.eql?(0) ? op.dims(0) : []
      end

      # Inputs: floats, quantized weights with a row for each column of the result, and their blocks' scales and zero
      # points.
      Inference.define :block_mat_mul do |op|
        Dims.with(op.dims(0), -1, op.dims?(1)&.first)
      end

      Gradients.unsupported :quantized_conv2d, :dynamic_quantize, :block_mat_mul
    end
  end
end
