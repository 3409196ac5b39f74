# frozen_string_literal: true

# A seeded graph of float matrices. It keeps a pool of nodes for each shape, and grows by steps: each step is a method
# that takes a shape, and builds a node of that shape from the pools.
class RandomGraph
  SHAPES = [[2, 3], [3, 2], [3, 3], [3], []].freeze
  PURE_STEPS = %i[unary binary literal product layout reduction selection].freeze
  # The Ruby evaluator gets these right.
  PORTABLE_STEPS = %i[
    unary binary binary literal product layout reduction selection branch assignment draw integers gradient
  ].freeze
  NATIVE_STEPS = %i[broadcast activation guard repetition dynamic lookup].freeze
  # Expressions that the simplifier rewrites, or must leave alone.
  WITH_LITERALS = [
    ->(x) { x * 1.0 },
    ->(x) { x + 0.0 },
    ->(x) { x * 0.0 },
    ->(x) { x - x },
    ->(x) { TensorStream.sin(x)**2.0 },
    ->(x) { x / (x * x + 1.0) }
  ].freeze

  attr_reader :fetches, :variables

  # @param portable [Boolean] whether the graph must run on the Ruby evaluator too
  def initialize(seed, portable:, size: 24)
    TensorStream::Graph.create_default.random_seed = seed
    @random = Random.new(seed)
    @placeholders = SHAPES.to_h { |shape| [shape, tf.placeholder(:float32, shape: pick([shape, nil]))] }
    @variables = SHAPES.to_h { |shape| [shape, tf.variable(values(shape))] }
    @pools = SHAPES.to_h { |shape| [shape, [@placeholders[shape], @variables[shape], tf.constant(values(shape))]] }
    @steps = portable ? PORTABLE_STEPS : PORTABLE_STEPS + NATIVE_STEPS

    nodes = Array.new(size) { grow }
    @fetches = [*nodes.sample(4, random: @random), nodes.last, pick(@variables.values)]
    trained = portable ? [unassigned_variable] : @variables.values
    @fetches.insert(@random.rand(6), tf.group([training_step(trained)]))
  end

  def feeds(run)
    random = Random.new(run)
    @placeholders.to_h { |shape, placeholder| [placeholder.name, values(shape, random)] }
  end

  private

  def tf = TensorStream

  def pick(choices) = choices.sample(random: @random)

  def coin_flip = pick([true, false])

  def values(shape, random = @random)
    return random.rand * 2 - 1 if shape.empty?

    Array.new(shape.first) { values(shape.drop(1), random) }
  end

  # Recent nodes are likelier, which makes chains.
  def node(shape)
    pool = @pools[shape]
    pick(pick([pool, pool.last(2)]))
  end

  def grow(shape = pick(SHAPES), steps = @steps)
    grown = send(pick(steps), shape)
    @pools[shape] << grown
    grown
  end

  # Nodes that are built in the block leave the pools after it.
  def scoped
    outer_pools = @pools.transform_values(&:dup)
    result = yield
    @pools = outer_pools
    result
  end

  # The Ruby evaluator's optimizers undo any assignment made since the run first read the variable.
  def unassigned_variable
    @variables[:trained] = tf.variable(values([2, 3]))
  end

  def training_step(trained)
    descent = tf::Train::GradientDescentOptimizer.new(0.1)
    adam = tf::Train::AdamOptimizer.new(0.1, 0.9, 0.999, 0.01)
    optimizer = pick([descent, adam])
    loss = tf.reduce_sum(tf.tanh(node([2, 3]) * trained.first))
    optimizer.minimize(loss, var_list: trained)
  rescue TensorStream::NotImplementedError
    node([]) # Loops have no second derivative.
  end

  def unary(shape)
    function = pick(%i[tanh sigmoid sin cos negate abs identity stop_gradient])
    tf.public_send(function, node(shape))
  end

  def binary(shape)
    function = pick(%i[add sub mul maximum minimum])
    operands = [node(shape), node(pick([shape, shape, []]))]
    tf.public_send(function, *operands.shuffle(random: @random))
  end

  def literal(shape)
    pick(WITH_LITERALS).call(node(shape))
  end

  def product(shape)
    return tf.add_n(Array.new(3) { node(shape) }) if shape.size < 2

    rows, columns = shape
    left = node([rows, 3])
    right = node([columns, 3])
    result = coin_flip ? tf.matmul(left, right, transpose_b: true) : tf.matmul(left, tf.transpose(right))
    result = tf.nn.bias_add(result, node([3])) if columns == 3
    coin_flip ? tf.nn.relu(result) : tf.tanh(result)
  end

  def layout(shape)
    case shape
    when [] then node([3])[@random.rand(3)]
    when [3] then pick(tf.unstack(node([2, 3]), num: 2))
    when [3, 3] then tf.concat([node([2, 3]), tf.expand_dims(node([3]), 0)], 0)
    else
      transposed = tf.transpose(node(shape.reverse))
      reshaped = tf.reshape(node(shape.reverse), shape)
      sliced = tf.slice(node([3, 3]), [3 - shape[0], 0], shape)
      pick([transposed, reshaped, sliced])
    end
  end

  def reduction(shape)
    return tf.nn.softmax(node(shape)) if shape.size == 2
    return tf.reduce_mean(node(pick(SHAPES.first(4)))) if shape.empty?

    matrix, axis = pick([[node([2, 3]), 0], [node([3, 2]), 1]])
    tf.reduce_sum(matrix, axis)
  end

  def selection(shape)
    tf.where(node(shape) > 0.1, node(shape), node(shape))
  end

  def branch(shape)
    predicate = node([]) > 0.1
    branches = Array.new(2) { coin_flip ? node(shape) : grow(shape) }
    tf.cond(predicate, *branches)
  end

  def assignment(shape)
    kind = pick(%i[assign assign_add assign_sub])
    assigned = @variables[shape].public_send(kind, tf.tanh(node(shape)))
    tf.stop_gradient(assigned)
  end

  def draw(shape)
    tf.public_send(pick(%i[random_uniform random_normal]), shape)
  end

  def integers(shape)
    whole = tf.cast(tf.sin(node(shape)) * 3.3, :int32)
    tf.cast(whole % 3, :float32)
  end

  def gradient(shape)
    tf.tanh(tf.gradients(node(pick(SHAPES)), [node(shape)]).first)
  rescue TensorStream::NotImplementedError
    unary(shape) # Loops have no second derivative.
  end

  def broadcast(shape)
    return node([3]) * node(shape) if shape.last == 3

    node(shape) - tf.reduce_max(node([3]))
  end

  def activation(shape)
    tf.nn.public_send(pick(%i[softplus elu gelu relu6]), node(shape))
  end

  def guard(shape)
    tf.control_dependencies([assignment(pick(SHAPES))]) { node(shape) + @variables[shape] }
  end

  # A shape on the way depends on data.
  def dynamic(shape)
    factor = node(shape)
    parts = tf.dynamic_partition(node([3]), tf.cast(node([3]) > 0.1, :int32), 2)
    factor * tf.reduce_sum(parts.first)
  end

  def lookup(shape)
    return unary(shape) unless shape.last == 3

    rows = (shape.size == 1) ? 1 : Array.new(shape[0]) { @random.rand(3) }
    tf.gather(@variables[[3, 3]], rows)
  end

  def repetition(shape)
    limit = tf.cast(tf.abs(tf.sin(node([]))) * 3.3, :int32)
    body = lambda do |count, carried|
      scoped do
        @pools[shape] << carried
        grow(shape, %i[branch assignment draw unary repetition])
        next_count = count + 1
        pure_nodes = Array.new(3) { grow(shape, PURE_STEPS) }
        [next_count, tf.tanh(pure_nodes.last + carried)]
      end
    end
    tf.while_loop(->(count, _) { count < limit }, body, [0, node(shape)]).last
  end
end
