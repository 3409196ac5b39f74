# frozen_string_literal: true

module TensorStreamRs
  module Ops
    # Statistics and normalised layers, on `TensorStream.nn`.
    module Normalization
      # The mean and the variance over some axes. The variance is taken about the mean, so a large offset does no harm.
      # @param axes [Integer, Array<Integer>, TensorStream::Tensor, nil]
      # @return [Array(TensorStream::Tensor, TensorStream::Tensor)]
      def moments(x, axes, keepdims:, name:)
        Composite.build(:moments, name) do |check|
          input = check.float(x)
          wide = HalfPrecision.widen(input)
          reduced_axes = check.axes(axes, input)
          mean = _op(:mean, wide, reduced_axes, keepdims: true)
          variance = _op(:variance, wide, reduced_axes, mean)

          results = [mean, variance]
          # The reduced axes have length 1 by now, so a sum over them only drops them.
          results = results.map { |result| _op(:sum, result, reduced_axes, keepdims: false) } unless keepdims
          results = results.map { |result| TF.cast(result, input.data_type) } unless wide.equal?(input)
          results
        end
      end

      # Inputs: x, the axes, and the mean with those axes kept.
      Inference.define(:variance) { |op| op.dims(2) }

      # d/dx = (x - mean) * 2 / count. The mean gets no gradient, since the deviations from it sum to zero.
      Gradients.define :variance do |node, grad|
        x, _axes, mean = node.inputs
        count = floor_div(size(x), max(size(mean), 1))
        deviations = sub(x, mean)
        factor = div(mul(grad, 2), cast(count, grad.data_type))
        [mul(deviations, factor)]
      end

      # `(x - mean) / sqrt(variance + variance_epsilon) * scale + offset`.
      # @param offset [TensorStream::Tensor, nil]
      # @param scale [TensorStream::Tensor, nil]
      # @return [TensorStream::Tensor]
      def batch_normalization(x, mean, variance, offset, scale, variance_epsilon, name:)
        Composite.build(:batch_normalization, name) do |check|
          operands = [check.float(x), mean, variance, offset, scale, variance_epsilon]
          # The block gets the same operands, with any that are float16 widened.
          HalfPrecision.compute(*operands) do |input, mean, variance, offset, scale, epsilon|
            variance = check.float(variance, "the variance", like: input)
            epsilon = check.float(epsilon, "variance_epsilon", like: input)
            deviation = _op(:sqrt, variance + epsilon)
            centred = input - check.float(mean, "the mean", like: input)
            factor = check.float(scale || 1, "the scale", like: input) / deviation
            scaled = centred * factor
            offset ? scaled + check.float(offset, "the offset", like: input) : scaled
          end
        end
      end

      # Gives each row along the last axis a mean of 0 and a variance of 1, and then scales and offsets it.
      # @param scale [TensorStream::Tensor, nil] a scalar, or a vector as long as a row
      # @param offset [TensorStream::Tensor, nil] likewise
      # @param epsilon [Numeric] added to the variance
      # @return [TensorStream::Tensor]
      def layer_norm(x, scale, offset, epsilon:, name:)
        check = Arguments.new(:layer_norm)
        unless epsilon.is_a?(Numeric) && epsilon >= 0
          check.refuse("epsilon must be a number that is not negative, not #{epsilon.inspect}")
        end

        input = check.ranked(check.float(x), 1..)
        scale_row = Normalization.row_vector(check, scale || 1, "the scale", input)
        offset_row = Normalization.row_vector(check, offset || 0, "the offset", input)
        _op(:layer_norm, input, scale_row, offset_row, epsilon: Float(epsilon), name:)
      end

      Inference.define(:layer_norm, type: Types::PROMOTED) { |op| op.dims(0) }
      Gradients.define_widened :layer_norm do |node, grad, needed|
        x, scale, offset = node.inputs
        fused_grads = op(:layer_norm_grad, x, scale, grad, epsilon: node.options[:epsilon])
        x_grad = output(fused_grads, 0) if needed[0]
        scale_grad = unbroadcast(output(fused_grads, 1), scale) if needed[1]
        offset_grad = unbroadcast(grad, offset, node) if needed[2]
        [x_grad, scale_grad, offset_grad]
      end

      # Inputs: x, and a scale along its last axis. Only loaded models build it.
      Inference.define(:rms_norm) { |op| op.dims(0) }
      Gradients.unsupported :rms_norm

      # Inputs: x, the scale, and the result's gradient. Outputs: the gradients of x and of the scale.
      Inference.define :layer_norm_grad, type: Types::PROMOTED, outputs: true do |op|
        op.output.eql?(0) ? op.dims(0) : op.dims(0).last(1)
      end

      # With n for the normalised x, and g for its gradient: x_grad = (g - mean(g) - n * mean(g * n)) / deviation.
      Gradients.define_widened :layer_norm_grad do |node, grads, needed|
        differentiate_unfused(node, grads, needed) do |x, scale, grad|
          row_mean = ->(value) { op(:mean, value, -1, keepdims: true) }
          centred = sub(x, row_mean.call(x))
          variance = row_mean.call(square(centred))
          inverse_deviation = op(:reciprocal, op(:sqrt, add(variance, node.options[:epsilon])))
          n = mul(centred, inverse_deviation)

          g = mul(grad, scale)
          centred_g = sub(g, row_mean.call(g))
          projection = mul(n, row_mean.call(mul(g, n)))
          x_grad = mul(sub(centred_g, projection), inverse_deviation)

          scale_grad_of_each_row = mul(grad, n)
          leading_axes = range(sub(rank(x), 1))
          [x_grad, sum(scale_grad_of_each_row, leading_axes)]
        end
      end

      # Half the sum of the squares.
      # @return [TensorStream::Tensor] a scalar
      def l2_loss(x, name:)
        Composite.build(:l2_loss, name) do |check|
          HalfPrecision.compute(check.float(x)) do |input|
            _op(:sum, _op(:square, input), nil) * 0.5
          end
        end
      end

      # `value` as a vector as long as a row of `input`. A scalar is repeated.
      # @api private
      def self.row_vector(check, value, role, input)
        tensor = check.float(value, role, like: input)
        return TF.broadcast_to(tensor, [TF._op(:shape, input)[-1]]) if tensor.shape.shape == []

        length = check.ranked(tensor, 1..1, role).shape.shape&.first
        row_length = input.shape.shape&.last
        return tensor if Dims.agree?([length], [row_length])

        check.refuse("#{role} has length #{length}, but a row has #{row_length}")
      end
    end
  end
end
