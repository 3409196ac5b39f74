# frozen_string_literal: true

module TensorStreamRs
  module Ops
    # Random ops and dropout, on `TensorStream`.
    module Sampling
      # Draws classes, with replacement.
      # @param logits [TensorStream::Tensor] unnormalised log probabilities, of shape [batch, classes]
      # @param output_dtype [Symbol] `:int64` or `:int32`
      # @return [TensorStream::Tensor] of shape [batch, num_samples]
      def multinomial(logits, num_samples, seed: nil, output_dtype: :int64, name: nil)
        check = Arguments.new(:multinomial)
        inputs = [check.ranked(check.float(logits, "logits"), 2..2, "logits"), check.count(num_samples, "num_samples")]
        _op(:multinomial, *inputs, seed: check.seed(seed), output_type: check.choice(output_dtype, "output_dtype", %i[int32 int64]), name: name)
      end

      Inference.define :multinomial, type: ->(op) { op.options[:output_type] || :int64 }, random: true do |op|
        Inference::Dims.from([op.dims?(0)&.first, op.value?(1)])
      end
      Gradients.non_differentiable :multinomial

      # The rows of `value` in a random order.
      # @return [TensorStream::Tensor]
      def random_shuffle(value, seed:, name:)
        Composite.build(:random_shuffle, name) do |check|
          rows = check.tensor(value)
          next rows if rows.shape.ndims.eql?(0)

          TF.gather(rows, TF.argsort(TF.random_uniform(_op(:shape, rows)[...1], dtype: :float64, seed: check.seed(seed))))
        end
      end

      # A block of shape `size`, from a random place in `value`.
      # @return [TensorStream::Tensor]
      def random_crop(value, size, seed:, name:)
        Composite.build(:random_crop, name) do |check|
          input, lengths = check.tensor(value), TF.cast(Indexing.lengths(check, size), :int32)
          dims = input.shape.shape
          fits = dims.nil? || !size.is_a?(Array) || (dims.size == size.size && dims.zip(size).all? { |own, part| !own || !part.is_a?(Integer) || part <= own })
          check.refuse("cannot crop #{size} from shape #{dims}") unless fits
          places = TF.cast(TF.maximum(_op(:shape, input) - lengths, 0) + 1, :float64)
          TF.slice(input, TF.cast(TF.random_uniform(_op(:shape, lengths), dtype: :float64, seed: check.seed(seed)) * places, :int32), lengths)
        end
      end

      Inference.define(:random_uniform, :random_standard_normal, :truncated_normal,
        type: Inference::Types::REQUESTED, random: true, own_type: true) { |op| op.generated }
      Inference.define(:glorot_uniform, type: Inference::Types::REQUESTED, random: true) { |op| op.generated }
      Gradients.non_differentiable :random_uniform, :random_standard_normal, :truncated_normal, :glorot_uniform

      # TensorStream's mask is the floor of `keep_prob` plus a draw, which can round up to 2, and only a Float's range is checked.
      # @api private
      module Dropout
        def dropout(x, keep_prob, noise_shape: nil, seed: nil, name: nil, rate: nil)
          keep_prob = Dropout.complement(rate, keep_prob) if rate
          tf = TensorStream
          tf.name_scope(name, "dropout", values: [x]) do
            input = tf.convert_to_tensor(x, name: "x")
            unless fp_type?(input.data_type)
              raise TensorStream::ValueError, "dropout: the input must be floating-point, not #{input.data_type}"
            end

            known = Dropout.known_probability(keep_prob)
            next input if known == 1

            HalfPrecision.compute(input) do |wide|
              keep = tf.cast(tf.convert_to_tensor(keep_prob, dtype: wide.data_type, name: "keep_prob"), wide.data_type)
              keep = Dropout.checked(keep) unless known
              draws = tf.random_uniform(noise_shape || tf.shape(wide), seed: seed, dtype: wide.data_type)
              wide / keep * tf.cast(keep + draws >= 1, wide.data_type)
            end
          end
        end

        def self.complement(rate, keep_prob)
          raise TensorStream::ValueError, "dropout: give keep_prob or rate, not both" if keep_prob
          return TF.subtract(1, rate) if rate.is_a?(TensorStream::Tensor)
          return 1.0 - rate if rate.is_a?(Numeric) && rate.real? && rate >= 0 && rate < 1

          raise TensorStream::ValueError, "dropout: rate must be in [0, 1), not #{rate.inspect}"
        end

        # The probability, if it is one number that is known before a run.
        def self.known_probability(keep_prob)
          value = keep_prob.is_a?(TensorStream::Tensor) ? (keep_prob.op.const_value if keep_prob.op.operation == :const) : keep_prob
          return if value.is_a?(Array) || (keep_prob.is_a?(TensorStream::Tensor) && !value.is_a?(Numeric))
          return value if value.is_a?(Numeric) && value.real? && value > 0 && value <= 1

          raise TensorStream::ValueError, "dropout: keep_prob must be in (0, 1], not #{value.inspect}"
        end

        def self.checked(keep)
          tf = TensorStream
          in_range = tf.assert_equal(tf.logical_and(keep > 0, keep <= 1), true, message: "dropout: keep_prob must be in (0, 1]")
          tf.control_dependencies([in_range]) { tf.identity(keep) }
        end

        TensorStream::NN.singleton_class.prepend(self)
      end

      TensorStream.extend(self)
    end
  end
end
