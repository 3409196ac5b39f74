# frozen_string_literal: true

require_relative "workload"

module Bench
  # Minimises `loss(layers, x, y)` with `optimizer`, cycling through batches, and fetches the loss.
  #
  # A subclass also defines `layers`, each an Array of initial weights, and `batch`, a new `[x, y]`.
  class Training < Workload
    # The inputs are named "layer/0/1" (the first layer's bias) and "batch/5/0" (the sixth batch's x).
    def inputs
      {layer: layers, batch: Array.new(options[:cold] ? 1 : 32) { batch }}.flat_map do |kind, groups|
        groups.each_with_index.flat_map do |tensors, group|
          tensors.each_with_index.map { |tensor, place| ["#{kind}/#{group}/#{place}", tensor] }
        end
      end.to_h
    end

    # A batch that comes again shows what the updates in between did.
    def checked_steps = options[:cold] ? [0] : [0, 0, 1, 0]

    def build(session, inputs)
      fetches, feeds = graph(session, inputs)
      ->(step) { session.run(*fetches, feed_dict: feeds[step % feeds.size]).first }
    end

    # Builds the model and initialises its variables.
    # @return [Array] the loss with the update, and a feed_dict for each batch
    def graph(session, inputs)
      batches = groups(inputs, "batch")
      placeholders = batches.first.map { |tensor| placeholder_for(tensor) }
      variables = groups(inputs, "layer").map { |layer| layer.map { |value| ts.variable(value, dtype: value.dtype) } }
      objective = loss(variables, *placeholders)
      update = optimizer.minimize(objective, var_list: variables.flatten)
      session.run(ts.global_variables_initializer)
      [[objective, update], batches.map { |batch| placeholders.zip(batch).to_h }]
    end

    private

    def placeholder_for(tensor) = ts.placeholder(tensor.dtype, shape: tensor.rank.zero? ? [] : [nil, *tensor.shape.drop(1)])

    def groups(inputs, kind)
      members = ->(group) { (0..).lazy.map { |place| inputs["#{kind}/#{group}/#{place}"] }.take_while(&:itself).to_a }
      (0..).lazy.map(&members).take_while(&:any?).to_a
    end

    # Weights whose last axis is the outputs, and their bias.
    def layer(*shape) = [uniform(shape, Math.sqrt(3.0 / shape[0...-1].reduce(:*))), uniform(shape.last(1), 0.1)]

    def dense(x, (weights, bias)) = ts.matmul(x, weights) + bias

    def cross_entropy(logits, labels) = ts.reduce_mean(ts.nn.softmax_cross_entropy_with_logits(labels:, logits:))

    def sparse_cross_entropy(logits, labels)
      ts.reduce_mean(ts.nn.sparse_softmax_cross_entropy_with_logits(labels:, logits:))
    end

    # Each layer's product is done forwards, for its weights and, but for the first, for its input.
    def training_flops(multiplications) = 2 * (3 * multiplications.sum - multiplications.first)
  end
end
