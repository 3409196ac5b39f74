# frozen_string_literal: true

module TensorStreamRs
  module Ops
    # Losses and scores that TensorStream lacks, on `TensorStream.nn`.
    module Losses
      LOWEST_FLOAT = -3.4028234e38
      private_constant :LOWEST_FLOAT

      # The sigmoid cross-entropy, with the positive labels' term times `pos_weight`.
      def weighted_cross_entropy_with_logits(labels, logits, pos_weight, name:)
        Composite.build(:weighted_cross_entropy_with_logits, name) do |check|
          HalfPrecision.compute(check.float(logits, "logits"), labels, pos_weight) do |scores, given, weight|
            targets = check.float(given, "labels", like: scores)
            unless LabelShapes.settled?(targets, scores.shape.shape)
              targets = LabelShapes.checked(targets, _op(:shape, scores))
            end
            (1 - targets) * _op(:softplus, scores) + check.float(weight, "pos_weight", like: scores) * targets * _op(:softplus, -scores)
          end
        end
      end

      # Whether each row's target is among its `k` best scores. Ties count, and a row that is not finite does not.
      def in_top_k(predictions, targets, k, name:)
        Composite.build(:in_top_k, name) do |check|
          scores = check.ranked(check.float(predictions, "predictions"), 2..2, "predictions")
          shape = _op(:shape, scores)
          classes = _op(:ensure_shape, check.ranked(check.integer(targets, "targets"), 1..1, "targets"), shape[...1])
          chosen = _op(:equal, TF.expand_dims(classes, 1), TF.range(shape[1]))
          own = TF.reduce_sum(_op(:where, chosen, scores, TF.zeros_like(scores)), 1, keepdims: true)
          (TF.reduce_sum(TF.cast(scores > own, :int32), 1) < check.count(k, "k")) & TF.reduce_any(chosen, 1) & TF.reduce_all(TF.is_finite(scores), 1)
        end
      end

      # Draws classes by Zipf's law, which suits words that are sorted by frequency.
      # @return [Array] the classes, and the expected counts of the true classes and of those drawn
      def log_uniform_candidate_sampler(true_classes, num_true, num_sampled, unique, range_max, seed:, name:)
        Composite.build(:log_uniform_candidate_sampler, name) do |check|
          unless [num_sampled, range_max].all? { |count| count.is_a?(Integer) && count.positive? } && !(unique && num_sampled > range_max)
            check.refuse("cannot draw #{num_sampled.inspect} of #{range_max.inspect} classes")
          end
          drawn = _op(:log_uniform_candidates, num_sampled, range_max:, unique: unique ? true : false, seed: check.seed(seed))
          sampled, draws = drawn[...num_sampled], TF.cast(drawn[num_sampled], :float32)
          counts = [_op(:ensure_shape, check.integer(true_classes, "true_classes"), [-1, num_true]), sampled].map do |classes|
            chance = TF.log1p(1.0 / (TF.cast(classes, :float32) + 1)) / Math.log(range_max + 1)
            _op(:where, draws > num_sampled, -TF.expm1(draws * TF.log1p(-chance)), chance * num_sampled)
          end
          [sampled, *counts]
        end
      end

      Inference.define(:log_uniform_candidates, type: :int64, random: true) { |op| [op.integer(0) + 1] }
      Gradients.non_differentiable :log_uniform_candidates

      # The noise-contrastive loss of each input, against its labels and some sampled classes.
      def nce_loss(weights, biases, labels, inputs, name:, **sampling)
        Composite.build(:nce_loss, name) do |check|
          truths, noise = Losses.sampled_logits(check, [weights, biases], labels, check.float(inputs, "inputs"), sampling)
          TF.reduce_sum(_op(:softplus, truths) - truths / Float(sampling.fetch(:num_true)), 1) + TF.reduce_sum(_op(:softplus, noise), 1)
        end
      end

      # The softmax cross-entropy of each input, over its labels and some sampled classes.
      def sampled_softmax_loss(weights, biases, labels, inputs, name:, **sampling)
        Composite.build(:sampled_softmax_loss, name) do |check|
          truths, noise = Losses.sampled_logits(check, [weights, biases], labels, check.float(inputs, "inputs"), sampling)
          TF.reduce_logsumexp(TF.concat([truths, noise], 1), 1) - TF.reduce_mean(truths, 1)
        end
      end

      # The logits of the true classes and of the sampled ones, each less the log of its expected count.
      # @api private
      def self.sampled_logits(check, tables, labels, inputs, sampling)
        sampling => {num_true:, num_sampled:, num_classes:, seed:, partition_strategy:}
        check.refuse("num_true must be a positive Integer, not #{num_true.inspect}") unless num_true.is_a?(Integer) && num_true.positive?
        check.refuse("sampled_values must be the three results of a sampler") unless sampling[:sampled_values] in nil | [_, _, _]
        given = check.ranked(TF.cast(check.numeric(labels, "labels"), :int64), 2..2, "labels")
        truths = TF._op(:ensure_shape, given, [TF._op(:shape, inputs)[0], num_true])
        sampled, *counts = sampling[:sampled_values] || TF.nn.log_uniform_candidate_sampler(truths, num_true, num_sampled, true, num_classes, seed:)
        sampled = TF.cast(check.integer(sampled, "the sampled classes"), :int64)
        true_log, sampled_log = counts.map do |count|
          TF.log(TF.stop_gradient(TF.cast(check.float(count, "an expected count", like: inputs), inputs.data_type)))
        end
        (true_weights, true_biases), (weights, biases) = [truths, sampled].map do |ids|
          tables.map { |table| TF.nn.embedding_lookup(table, ids, partition_strategy:) }
        end
        noise = TF.matmul(inputs, weights, transpose_b: true) + biases - sampled_log
        if sampling[:remove_accidental_hits]
          noise = TF._op(:where, TF.reduce_any(TF._op(:equal, TF.expand_dims(truths, 2), sampled), 1), Literals.operand_for(noise, LOWEST_FLOAT), noise)
        end
        [TF.reduce_sum(TF.expand_dims(inputs, 1) * true_weights, 2) + true_biases - true_log, noise]
      end
    end
  end
end
