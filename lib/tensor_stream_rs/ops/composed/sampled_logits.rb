# frozen_string_literal: true

module TensorStreamRs
  module Ops
    # What `nce_loss` and `sampled_softmax_loss` share: they score each input only against its labels and a random
    # sample of classes, not against them all.
    #
    # A logit is `input · weights[class] + biases[class] - log(expected count)`. The last term corrects for how often
    # the sampler draws that class.
    # @api private
    class SampledLogits
      LOWEST_FLOAT32 = -3.4028234e38

      # `of_labels` has the shape [batch, num_true], and `of_samples` [batch, num_sampled].
      Logits = Struct.new(:of_labels, :of_samples)

      # @param sampling [Hash] the loss's keyword arguments
      def initialize(check, weights, biases, sampling)
        @check = check
        @weights = weights
        @biases = biases
        @sampling = sampling
      end

      # @return [Logits]
      def build(labels, inputs)
        check_sampling
        label_classes = checked_labels(labels, inputs)
        drawn, label_counts, sample_counts = @sampling[:sampled_values] || draw(label_classes)
        sample_classes = TF.cast(@check.integer(drawn, "the sampled classes"), :int64)
        label_correction = log_count(label_counts, inputs)
        sample_correction = log_count(sample_counts, inputs)

        label_weights = look_up(@weights, label_classes)
        label_biases = look_up(@biases, label_classes)
        sample_weights = look_up(@weights, sample_classes)
        sample_biases = look_up(@biases, sample_classes)

        of_samples = TF.matmul(inputs, sample_weights, transpose_b: true) + sample_biases - sample_correction
        of_samples = remove_hits(of_samples, label_classes, sample_classes) if @sampling[:remove_accidental_hits]
        label_products = TF.reduce_sum(TF.expand_dims(inputs, 1) * label_weights, 2)
        Logits.new(label_products + label_biases - label_correction, of_samples)
      end

      private

      def num_true = @sampling.fetch(:num_true)

      def check_sampling
        unless num_true.is_a?(Integer) && num_true.positive?
          @check.refuse("num_true must be a positive Integer, not #{num_true.inspect}")
        end
        return if @sampling[:sampled_values] in nil | [_, _, _]

        @check.refuse("sampled_values must be the three results of a sampler")
      end

      def checked_labels(labels, inputs)
        classes = TF.cast(@check.numeric(labels, "labels"), :int64)
        @check.ranked(classes, 2..2, "labels")
        batch_size = TF._op(:shape, inputs)[0]
        TF._op(:ensure_shape, classes, [batch_size, num_true])
      end

      def draw(label_classes)
        @sampling => {num_sampled:, num_classes:, seed:}
        unique = true
        TF.nn.log_uniform_candidate_sampler(label_classes, num_true, num_sampled, unique, num_classes, seed:)
      end

      def log_count(counts, inputs)
        floats = @check.float(counts, "an expected count", like: inputs)
        TF.log(TF.stop_gradient(TF.cast(floats, inputs.data_type)))
      end

      def look_up(table, classes)
        TF.nn.embedding_lookup(table, classes, partition_strategy: @sampling.fetch(:partition_strategy))
      end

      # An accidental hit is a sampled class that is one of the input's own labels. The lowest logit takes it out.
      def remove_hits(logits, label_classes, sample_classes)
        matches = TF._op(:equal, TF.expand_dims(label_classes, 2), sample_classes)
        is_hit = TF.reduce_any(matches, 1)
        TF._op(:where, is_hit, Literals.operand_for(logits, LOWEST_FLOAT32), logits)
      end
    end
  end
end
