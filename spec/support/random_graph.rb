# frozen_string_literal: true

# A seeded graph of float matrices, with a pool of nodes for each shape. A `portable` one keeps to what the Ruby
# evaluator gets right.
class RandomGraph
  SHAPES = [[2, 3], [3, 2], [3, 3], [3], []].freeze
  STEPS = %i[unary binary binary literal product layout reduction selection branch assignment draw integers gradient].freeze
  NATIVE_STEPS = %i[broadcast activation guard repetition dynamic lookup].freeze

  attr_reader :fetches, :variables

  def initialize(seed, portable:, size: 24)
    TensorStream::Graph.create_default.random_seed = seed
    @random = Random.new(seed)
    @placeholders = SHAPES.to_h { |shape| [shape, tf.placeholder(:float32, shape: pick([shape, nil]))] }
    @variables = SHAPES.to_h { |shape| [shape, tf.variable(values(shape))] }
    @pools = SHAPES.to_h { |shape| [shape, [@placeholders[shape], @variables[shape], tf.constant(values(shape))]] }
    @steps = portable ? STEPS : STEPS + NATIVE_STEPS
    made = Array.new(size) { grow }
    @fetches = [*made.sample(4, random: @random), made.last, pick(@variables.values)]
    # The Ruby evaluator's optimizers undo any assignment made since the run first read the variable.
    trained = portable ? [@variables[:trained] = tf.variable(values([2, 3]))] : @variables.values
    @fetches.insert(@random.rand(6), tf.group([training_step(trained)]))
  end

  def feeds(run) = Random.new(run).then { |random| @placeholders.keys.to_h { |shape| [@placeholders[shape].name, values(shape, random)] } }

  private

  def tf = TensorStream

  def pick(choices) = choices.sample(random: @random)

  def values(shape, random = @random) = shape.empty? ? random.rand * 2 - 1 : Array.new(shape.first) { values(shape.drop(1), random) }

  # Recent nodes are likelier, which makes chains.
  def node(shape) = pick(pick([@pools[shape], @pools[shape].last(2)]))

  def grow(shape = pick(SHAPES), steps = @steps) = send(pick(steps), shape).tap { |made| @pools[shape] << made }

  # Nodes that are built in the block are forgotten after it.
  def scoped
    saved = @pools.transform_values(&:dup)
    yield.tap { @pools = saved }
  end

  def pure(shape) = Array.new(3) { grow(shape, %i[unary binary literal product layout reduction selection]) }.last

  def unary(shape) = tf.public_send(pick(%i[tanh sigmoid sin cos negate abs identity stop_gradient]), node(shape))

  def binary(shape) = tf.public_send(pick(%i[add sub mul maximum minimum]), *[node(shape), node(pick([shape, shape, []]))].shuffle(random: @random))

  def literal(shape) = pick([->(x) { x * 1.0 }, ->(x) { x + 0.0 }, ->(x) { x * 0.0 }, ->(x) { x - x }, ->(x) { tf.sin(x)**2.0 }, ->(x) { x / (x * x + 1.0) }]).call(node(shape))

  def product(shape)
    return tf.add_n(Array.new(3) { node(shape) }) if shape.size < 2

    left, right = node([shape[0], 3]), node([shape[1], 3])
    result = pick([true, false]) ? tf.matmul(left, right, transpose_b: true) : tf.matmul(left, tf.transpose(right))
    result = tf.nn.bias_add(result, node([3])) if shape[1] == 3
    pick([true, false]) ? tf.nn.relu(result) : tf.tanh(result)
  end

  def layout(shape)
    case shape
    when [] then node([3])[@random.rand(3)]
    when [3] then pick(tf.unstack(node([2, 3]), num: 2))
    when [3, 3] then tf.concat([node([2, 3]), tf.expand_dims(node([3]), 0)], 0)
    else pick([tf.transpose(node(shape.reverse)), tf.reshape(node(shape.reverse), shape), tf.slice(node([3, 3]), [3 - shape[0], 0], shape)])
    end
  end

  def reduction(shape)
    return tf.nn.softmax(node(shape)) if shape.size == 2

    shape.empty? ? tf.reduce_mean(node(pick(SHAPES.first(4)))) : tf.reduce_sum(*pick([[node([2, 3]), 0], [node([3, 2]), 1]]))
  end

  def selection(shape) = tf.where(node(shape) > 0.1, node(shape), node(shape))

  def branch(shape) = tf.cond(node([]) > 0.1, *Array.new(2) { pick([true, false]) ? node(shape) : grow(shape) })

  def assignment(shape) = @variables[shape].public_send(pick(%i[assign assign_add assign_sub]), tf.tanh(node(shape))).then { |value| tf.stop_gradient(value) }

  def draw(shape) = tf.public_send(pick(%i[random_uniform random_normal]), shape)

  def integers(shape) = tf.cast(tf.cast(tf.sin(node(shape)) * 3.3, :int32) % 3, :float32)

  def gradient(shape)
    tf.tanh(tf.gradients(node(pick(SHAPES)), [node(shape)]).first)
  rescue TensorStream::NotImplementedError
    unary(shape) # Loops have no second derivative.
  end

  def training_step(trained)
    optimizer = pick([tf::Train::GradientDescentOptimizer.new(0.1), tf::Train::AdamOptimizer.new(0.1, 0.9, 0.999, 0.01)])
    optimizer.minimize(tf.reduce_sum(tf.tanh(node([2, 3]) * trained.first)), var_list: trained)
  rescue TensorStream::NotImplementedError
    node([])
  end

  def broadcast(shape) = (shape.last == 3) ? node([3]) * node(shape) : node(shape) - tf.reduce_max(node([3]))

  def activation(shape) = tf.nn.public_send(pick(%i[softplus elu gelu relu6]), node(shape))

  def guard(shape) = tf.control_dependencies([assignment(pick(SHAPES))]) { node(shape) + @variables[shape] }

  def dynamic(shape) = node(shape) * tf.reduce_sum(tf.dynamic_partition(node([3]), tf.cast(node([3]) > 0.1, :int32), 2).first)

  def lookup(shape) = if shape.last == 3
                        tf.gather(@variables[[3, 3]], (shape.size == 1) ? 1 : Array.new(shape[0]) { @random.rand(3) })
                      else
                        unary(shape)
                      end

  def repetition(shape)
    limit = tf.cast(tf.abs(tf.sin(node([]))) * 3.3, :int32)
    body = lambda do |count, carried|
      scoped do
        @pools[shape] << carried
        grow(shape, %i[branch assignment draw unary repetition])
        [count + 1, tf.tanh(pure(shape) + carried)]
      end
    end
    tf.while_loop(->(count, _) { count < limit }, body, [0, node(shape)]).last
  end
end
