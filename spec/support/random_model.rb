# frozen_string_literal: true

# A stack of random layers, each large enough for the fusions that small tensors do not get.
class RandomModel
  KINDS = %i[convolution batch_norm layer_norm dense attention recurrence activation residual].freeze

  attr_reader :feeds, :loss

  def initialize(seed, dtype)
    @random, @dtype, @feeds = Random.new(seed), dtype, {}
    x = input(pick(2..5), pick(6..13), pick(6..13), pick(16..40))
    x = Array.new(pick(2..5)) { pick(KINDS) }.reduce(x) { |hidden, kind| send(kind, hidden) }
    @loss = tf.reduce_sum(x * input(*x.shape.shape))
  end

  private

  def tf = TensorStream

  def pick(choices) = choices.to_a.sample(random: @random)

  def input(*shape, limit: 1.0)
    value = TensorStreamRs::Tensor.new(shape:, dtype: @dtype) { @random.rand(-limit..limit) }
    tf.placeholder(@dtype, shape:).tap { |placeholder| feeds[placeholder] = value }
  end

  def weights(*shape) = input(*shape, limit: Math.sqrt(3.0 / shape[...-1].reduce(:*)))

  def width(x) = x.shape.shape.last

  def convolution(x)
    side, stride = pick([1, 3, 3, 3]), pick([1, 1, 2])
    tf.nn.conv2d(x, weights(side, side, width(x), pick(16..70)), [1, stride, stride, 1], "SAME")
  end

  def batch_norm(x) = tf.nn.batch_normalization(x, *tf.nn.moments(x, [0, 1, 2]), input(width(x)), input(width(x)), 0.01)

  def layer_norm(x) = tf.nn.layer_norm(x, input(width(x)), input(width(x)), epsilon: 0.01)

  def dense(x, units = pick(16..70)) = tf.matmul(x, weights(width(x), units)) + input(units)

  def attention(x) = tf.nn.scaled_dot_product_attention(x, dense(x, width(x)), x, causal: pick([true, false]))

  def recurrence(x)
    *outer, features = x.shape.shape
    units, rows = pick(32..70), outer[0] * outer[2]
    kernel, bias = weights(features + units, units), input(units)
    step = ->(state, row) { tf.tanh(tf.matmul(tf.concat([row, state], 1), kernel) + bias) }
    tf.reshape(tf.scan(step, tf.reshape(x, [outer[1], rows, features]), initializer: input(rows, units)), [*outer, units])
  end

  # In float32, rounding could move an element across a relu's kink.
  def activation(x) = tf.nn.public_send(pick([:gelu, :silu, *(%i[relu relu] if @dtype == :float64)]), x)

  def residual(x) = activation(dense(x, width(x)) + x)
end
