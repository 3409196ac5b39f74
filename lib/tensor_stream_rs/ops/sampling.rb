# frozen_string_literal: true

module TensorStreamRs
  module Ops
    # Drawing from distributions, on `TensorStream`.
    module Sampling
      # Draws classes, with replacement.
      # @param logits [TensorStream::Tensor] unnormalised log probabilities, of shape [batch, classes]
      # @param output_dtype [Symbol] `:int64` or `:int32`
      # @return [TensorStream::Tensor] of shape [batch, num_samples]
      def multinomial(logits, num_samples, seed: nil, output_dtype: :int64, name: nil)
        check = Arguments.new(:multinomial)
        check.refuse("the seed must be an Integer, not #{seed.inspect}") unless seed.nil? || seed.is_a?(Integer)
        inputs = [check.ranked(check.float(logits, "logits"), 2..2, "logits"), check.count(num_samples, "num_samples")]
        _op(:multinomial, *inputs, seed: seed, output_type: check.choice(output_dtype, "output_dtype", %i[int32 int64]), name: name)
      end

      Inference.define :multinomial, type: ->(op) { op.options[:output_type] || :int64 } do |op|
        Inference::Dims.from([op.dims?(0)&.first, op.value?(1)])
      end
      Gradients.non_differentiable :multinomial

      # TensorStream takes any op that it does not know for a constant, if its inputs are.
      # @api private
      module NeverConstant
        def infer_const = operation != :multinomial && super

        TensorStream::Operation.prepend(self)
      end

      TensorStream.extend(self)
    end
  end
end
