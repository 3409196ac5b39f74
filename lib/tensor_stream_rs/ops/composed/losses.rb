# frozen_string_literal: true

module TensorStreamRs
  module Ops
    # Losses and scores that TensorStream lacks, on `TensorStream.nn`.
    module Losses
      # The sigmoid cross-entropy, with the positive labels' term times `pos_weight`.
      def weighted_cross_entropy_with_logits(labels, logits, pos_weight, name:)
        Composite.build(:weighted_cross_entropy_with_logits, name) do |check|
          HalfPrecision.compute(check.float(logits, "logits"), labels, pos_weight) do |scores, wide_labels, weight|
            targets = check.float(wide_labels, "labels", like: scores)
            unless LabelShapes.settled?(targets, scores.shape.shape)
              targets = LabelShapes.checked(targets, _op(:shape, scores))
            end

            # -log(1 - sigmoid(x)) is softplus(x), and -log(sigmoid(x)) is softplus(-x).
            negative_term = (1 - targets) * _op(:softplus, scores) # steep:ignore UnresolvedOverloading
            positive_term = check.float(weight, "pos_weight", like: scores) * targets * _op(:softplus, -scores)
            negative_term + positive_term
          end
        end
      end

      # Whether each row's target is among its `k` best scores. Ties count, and a row that is not finite does not.
      def in_top_k(predictions, targets, k, name:)
        Composite.build(:in_top_k, name) do |check|
          scores = check.ranked(check.float(predictions, "predictions"), 2..2, "predictions")
          shape = _op(:shape, scores)
          classes = check.ranked(check.integer(targets, "targets"), 1..1, "targets")
          classes = _op(:ensure_shape, classes, shape[...1])

          is_target = _op(:equal, TF.expand_dims(classes, 1), TF.range(shape[1]))
          only_target = _op(:where, is_target, scores, TF.zeros_like(scores))
          target_score = TF.reduce_sum(only_target, 1, keepdims: true)
          better_count = TF.reduce_sum(TF.cast(scores > target_score, :int32), 1)

          in_top = better_count < check.count(k, "k")
          # A target that is out of range matches no column.
          in_top &= TF.reduce_any(is_target, 1)
          in_top & TF.reduce_all(TF.is_finite(scores), 1)
        end
      end

      # Draws classes by Zipf's law, which suits words that are sorted by frequency.
      # @return [Array] the classes, and the expected counts of the true classes and of those drawn
      def log_uniform_candidate_sampler(true_classes, num_true, num_sampled, unique, range_max, seed:, name:)
        Composite.build(:log_uniform_candidate_sampler, name) do |check|
          counts_positive = [num_sampled, range_max].all? { |count| count.is_a?(Integer) && count.positive? }
          if !counts_positive || (unique && num_sampled > range_max)
            check.refuse("cannot draw #{num_sampled.inspect} of #{range_max.inspect} classes")
          end

          drawn = _op(:log_uniform_candidates, num_sampled, range_max:, unique: !!unique, seed: check.seed(seed))
          sampled = drawn[...num_sampled]
          tries = TF.cast(drawn[num_sampled], :float32)
          truths = _op(:ensure_shape, check.integer(true_classes, "true_classes"), [-1, num_true])
          true_counts = Losses.expected_counts(truths, tries:, num_sampled:, range_max:)
          sampled_counts = Losses.expected_counts(sampled, tries:, num_sampled:, range_max:)
          [sampled, true_counts, sampled_counts]
        end
      end

      # Its result is the classes, followed by the number of tries that it took to draw them.
      Inference.define(:log_uniform_candidates, type: :int64, random: true) { |op| [op.integer(0) + 1] }
      Gradients.non_differentiable :log_uniform_candidates

      # The noise-contrastive loss of each input, against its labels and some sampled classes.
      def nce_loss(weights, biases, labels, inputs, name:, **sampling)
        Composite.build(:nce_loss, name) do |check|
          logits = SampledLogits.new(check, weights, biases, sampling).build(labels, check.float(inputs, "inputs"))
          # The sigmoid cross-entropy, with a target of 1 / num_true for each label and of 0 for each sampled class.
          label_losses = _op(:softplus, logits.of_labels) - logits.of_labels / Float(sampling.fetch(:num_true))
          label_loss = TF.reduce_sum(label_losses, 1)
          sample_loss = TF.reduce_sum(_op(:softplus, logits.of_samples), 1)
          label_loss + sample_loss
        end
      end

      # The softmax cross-entropy of each input, over its labels and some sampled classes.
      def sampled_softmax_loss(weights, biases, labels, inputs, name:, **sampling)
        Composite.build(:sampled_softmax_loss, name) do |check|
          logits = SampledLogits.new(check, weights, biases, sampling).build(labels, check.float(inputs, "inputs"))
          all_logits = TF.concat([logits.of_labels, logits.of_samples], 1)
          TF.reduce_logsumexp(all_logits, 1) - TF.reduce_mean(logits.of_labels, 1)
        end
      end

      # How often each of `classes` is expected in a log-uniform sample.
      # @param tries [TensorStream::Tensor] how many draws the sample took; more than `num_sampled` if some repeated
      # @api private
      def self.expected_counts(classes, tries:, num_sampled:, range_max:)
        # P(class) = log((class + 2) / (class + 1)) / log(range_max + 1)
        ranks = TF.cast(classes, :float32) + 1
        reciprocals = 1.0 / ranks # steep:ignore UnresolvedOverloading
        probability = TF.log1p(reciprocals) / Math.log(range_max + 1)
        had_repeats = tries > num_sampled
        # 1 - (1 - P) ** tries
        at_least_once = -TF.expm1(tries * TF.log1p(-probability))
        TF._op(:where, had_repeats, at_least_once, probability * num_sampled)
      end
    end
  end
end
