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
          reduced = check.axes(axes, input)
          mean = _op(:mean, wide, reduced, keepdims: true)
          results = [mean, _op(:variance, wide, reduced, mean)].map { |kept| keepdims ? kept : _op(:sum, kept, reduced, keepdims: false) }
          wide.equal?(input) ? results : results.map { |result| TensorStream.cast(result, input.data_type) }
        end
      end

      # The mean gets no gradient: the deviations from it sum to zero.
      Inference.define(:variance) { |op| op.dims(2) }
      Gradients.define :variance do |node, grad|
        x, _axes, mean = node.inputs
        count = floor_div(size(x), max(size(mean), 1))
        [mul(sub(x, mean), div(mul(grad, 2), cast(count, grad.data_type)))]
      end

      # `(x - mean) / sqrt(variance + variance_epsilon) * scale + offset`.
      # @param offset [TensorStream::Tensor, nil]
      # @param scale [TensorStream::Tensor, nil]
      # @return [TensorStream::Tensor]
      def batch_normalization(x, mean, variance, offset, scale, variance_epsilon, name:)
        Composite.build(:batch_normalization, name) do |check|
          HalfPrecision.compute(check.float(x), mean, variance, offset, scale, variance_epsilon) do |input, centre, spread, shift, factor, epsilon|
            like_input = ->(value, role) { check.float(value, role, like: input) }
            deviation = _op(:sqrt, like_input.call(spread, "the variance") + like_input.call(epsilon, "variance_epsilon"))
            scaled = (input - like_input.call(centre, "the mean")) * (like_input.call(factor || 1, "the scale") / deviation)
            shift ? scaled + like_input.call(shift, "the offset") : scaled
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
        check.refuse("epsilon must be a number that is not negative, not #{epsilon.inspect}") unless epsilon.is_a?(Numeric) && epsilon >= 0
        input = check.ranked(check.float(x), 1..)
        vectors = {"the scale" => scale || 1, "the offset" => offset || 0}.map do |role, value|
          Normalization.row(check, value, role, input)
        end
        _op(:layer_norm, input, *vectors, epsilon: Float(epsilon), name: name)
      end

      Inference.define(:layer_norm, type: Inference::Types::PROMOTED) { |op| op.dims(0) }
      Gradients.define_widened :layer_norm do |node, grad, needed|
        x, scale, offset = node.inputs
        grads = op(:layer_norm_grad, x, scale, grad, epsilon: node.options[:epsilon])
        each_needed(needed) do |position|
          next unbroadcast(grad, offset, node) if position == 2

          position.zero? ? output(grads, 0) : unbroadcast(output(grads, 1), scale)
        end
      end

      Inference.define(:layer_norm_grad, type: Inference::Types::PROMOTED, outputs: true) do |op|
        op.output.eql?(0) ? op.dims(0) : op.dims(0).last(1)
      end
      Gradients.define_widened :layer_norm_grad do |node, grads, needed|
        through(node, grads, needed) do |x, scale, grad|
          row_mean = ->(value) { op(:mean, value, -1, keepdims: true) }
          centred = sub(x, row_mean.call(x))
          inverse = op(:reciprocal, op(:sqrt, add(row_mean.call(square(centred)), node.options[:epsilon])))
          normal, scaled = mul(centred, inverse), mul(grad, scale)
          x_grad = mul(sub(sub(scaled, row_mean.call(scaled)), mul(normal, row_mean.call(mul(scaled, normal)))), inverse)
          [x_grad, sum(mul(grad, normal), range(sub(rank(x), 1)))]
        end
      end

      # Half the sum of the squares.
      # @return [TensorStream::Tensor] a scalar
      def l2_loss(x, name:)
        Composite.build(:l2_loss, name) do |check|
          HalfPrecision.compute(check.float(x)) { |input| _op(:sum, _op(:square, input), nil) * 0.5 }
        end
      end

      # @api private
      def self.row(check, value, role, input)
        vector = check.float(value, role, like: input)
        dims, width = vector.shape.shape, input.shape.shape&.last
        return TensorStream.broadcast_to(vector, [TensorStream._op(:shape, input)[-1]]) if dims && dims.empty?

        length = check.ranked(vector, 1..1, role).shape.shape&.first
        (length && width && length != width) ? check.refuse("#{role} has length #{length}, but a row has #{width}") : vector
      end
    end
  end
end
