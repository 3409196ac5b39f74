# frozen_string_literal: true

# A stack of random layers, each large enough for the fusions that small tensors do not get.
# Its input and its weights are all placeholders, with their values in `feeds`.
class RandomModel
  LAYERS = %i[convolution batch_norm layer_norm dense attention recurrence activation residual].freeze

  attr_reader :feeds, :loss

  def initialize(seed, dtype)
    @random = Random.new(seed)
    @dtype = dtype
    @feeds = {}

    images = input(pick(2..5), pick(6..13), pick(6..13), pick(16..40))
    layers = Array.new(pick(2..5)) { pick(LAYERS) }
    output = layers.reduce(images) { |hidden, layer| send(layer, hidden) }
    @loss = tf.reduce_sum(output * input(*output.shape.shape))
  end

  private

  def tf = TensorStream

  def pick(choices) = choices.to_a.sample(random: @random)

  def width(x) = x.shape.shape.last

  def input(*shape, limit: 1.0)
    placeholder = tf.placeholder(@dtype, shape:)
    feeds[placeholder] = TensorStreamRs::Tensor.new(shape:, dtype: @dtype) { @random.rand(-limit..limit) }
    placeholder
  end

  def weights(*shape)
    fan_in = shape[...-1].reduce(:*)
    input(*shape, limit: Math.sqrt(3.0 / fan_in))
  end

  def convolution(x)
    side = pick([1, 3, 3, 3])
    stride = pick([1, 1, 2])
    filter = weights(side, side, width(x), pick(16..70))
    tf.nn.conv2d(x, filter, [1, stride, stride, 1], "SAME")
  end

  def batch_norm(x)
    mean, variance = tf.nn.moments(x, [0, 1, 2])
    tf.nn.batch_normalization(x, mean, variance, input(width(x)), input(width(x)), 0.01)
  end

  def layer_norm(x)
    tf.nn.layer_norm(x, input(width(x)), input(width(x)), epsilon: 0.01)
  end

  def dense(x, units = pick(16..70))
    tf.matmul(x, weights(width(x), units)) + input(units)
  end

  def attention(x)
    keys = dense(x, width(x))
    tf.nn.scaled_dot_product_attention(x, keys, x, causal: pick([true, false]))
  end

  def recurrence(x)
    batch, steps, columns, features = x.shape.shape
    rows = batch * columns
    units = pick(32..70)
    kernel = weights(features + units, units)
    bias = input(units)

    step = ->(state, row) { tf.tanh(tf.matmul(tf.concat([row, state], 1), kernel) + bias) }
    states = tf.scan(step, tf.reshape(x, [steps, rows, features]), initializer: input(rows, units))
    tf.reshape(states, [batch, steps, columns, units])
  end

  def activation(x)
    functions = %i[gelu silu]
    # In float32, rounding could move an element across a relu's kink.
    functions += %i[relu relu] if @dtype == :float64
    tf.nn.public_send(pick(functions), x)
  end

  def residual(x)
    activation(dense(x, width(x)) + x)
  end
end
