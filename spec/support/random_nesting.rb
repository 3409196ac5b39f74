# frozen_string_literal: true

# A seeded, smooth function of 2 x 2 float64 matrices, made of loops and branches within each other. Integers alone
# choose the branches and count the iterations, so central differences hold everywhere.
class RandomNesting
  PLAIN_STEPS = %i[unary binary product transposition broadcast lookup reshaping].freeze
  NESTED_STEPS = %i[branch selection repetition scanning mapping hazard].freeze
  DEEPEST = 3

  attr_reader :result, :feeds, :sources

  def initialize(seed)
    TensorStream::Graph.create_default
    @random = Random.new(seed)
    @sources = Array.new(3) { tf.placeholder(:float64, shape: pick([[2, 2], nil])) }
    @integers = Array.new(2) { tf.placeholder(:int32) }
    @two = tf.placeholder(:int32)

    @feeds = {@two => 2}
    @sources.each { |source| @feeds[source] = Array.new(2) { Array.new(2) { @random.rand * 2 - 1 } } }
    @integers.each { |integer| @feeds[integer] = @random.rand(3) }

    @matrices = @sources.dup
    @depth = 0
    grow(PLAIN_STEPS)
    @result = grow(%i[repetition scanning mapping]) + grow
  end

  private

  def tf = TensorStream

  def pick(choices) = choices.sample(random: @random)

  def coin_flip = pick([true, false])

  # Recent nodes are likelier, which makes chains.
  def matrix
    pick(pick([@matrices, @matrices.last(3)]))
  end

  # A node whose value is 0, 1 or 2.
  def integer
    source = pick(pick([@integers, @integers.last(1)]))
    (source + @random.rand(3)) % 3
  end

  def any_steps
    pick([PLAIN_STEPS, (@depth < DEEPEST) ? NESTED_STEPS : PLAIN_STEPS])
  end

  def grow(steps = any_steps)
    grown = send(pick(steps))
    @matrices << grown
    grown
  end

  # The inside of a loop or a branch: a few more nodes, which may also use `matrices` and `integers`.
  # @param leaks [Boolean] whether its nodes may be used after it, as those of a branch may
  def nested_body(matrices = [], integers = [], leaks: false)
    outer_matrices = @matrices
    outer_integers = @integers
    @matrices += matrices
    @integers += integers
    @depth += 1

    @random.rand(3).times { grow(PLAIN_STEPS) }
    result = block_given? ? yield : grow

    @matrices = outer_matrices unless leaks
    @integers = outer_integers
    @depth -= 1
    result
  end

  def unary
    tf.public_send(pick(%i[tanh sin cos negate identity]), matrix)
  end

  def binary
    tf.sin(matrix.public_send(pick(%i[+ - *]), matrix))
  end

  def product = tf.tanh(tf.matmul(matrix, matrix))

  def transposition = tf.transpose(matrix)

  def broadcast
    row_or_scalar = pick([matrix[0], tf.reduce_mean(matrix)])
    tf.broadcast_to(row_or_scalar, [2, 2])
  end

  def lookup
    return tf.gather(matrix, tf.stack([integer % 2, 1])) if coin_flip

    matrix * matrix[integer % 2]
  end

  # Its shape is known only when it runs.
  def reshaping = tf.reshape(matrix, [@two, -1])

  def branch
    predicate = integer > 0
    branches = Array.new(2) { pick([true, true, false]) ? nested_body(leaks: coin_flip) : matrix }
    tf.cond(predicate, *branches)
  end

  def selection
    chosen = integer
    tf.case({tf.equal(chosen, 0) => nested_body, tf.equal(chosen, 1) => matrix, :default => nested_body})
  end

  # A loop that carries two matrices. The block builds what an iteration adds to the first.
  def repetition(count = integer, &term)
    step = lambda do |i, (first, second)|
      next_i = i + 1
      carried = nested_body([first, second], [i]) do
        added = term ? term.call(i) : grow
        [tf.sin(added + first), pick([first, second, matrix])]
      end
      [next_i, carried]
    end
    _, finals = tf.while_loop(->(i, _) { i < count }, step, [0, [matrix, matrix]])
    pick(finals.first(pick([1, 1, 2])))
  end

  def sequences
    [tf.stack([matrix, matrix]), tf.stack([integer, integer])]
  end

  def scanning
    step = ->(state, (row, number)) { nested_body([state, row], [number]) { tf.sin(grow + state) } }
    states = tf.scan(step, sequences, initializer: matrix, reverse: coin_flip)
    tf.reduce_mean(states, 0)
  end

  def mapping
    step = ->((row, number)) { nested_body([row], [number]) }
    tf.reduce_mean(tf.map_fn(step, sequences), 0)
  end

  # Uses a value that must be neither computed nor differentiated when `count` is 0, and is then not read.
  def hazard
    count = integer
    value = invalid_at_zero(count)
    case @random.rand(4)
    when 0 then tf.cond(count > 0, value * matrix, matrix)
    when 1 then repetition(count) { value * matrix }
    when 2 then repetition { |i| tf.cond(i < count, tf.matmul(matrix, value), matrix) }
    else repetition { repetition(count) { value } }
    end
  end

  # At 0 it has an infinite slope, an index out of range or the wrong number of elements.
  def invalid_at_zero(count)
    case @random.rand(3)
    when 0 then tf.sqrt((tf.sin(matrix) + 2.0) * tf.cast(count, :float64))
    when 1 then tf.gather(matrix, tf.stack([2 - count, 0]))
    else tf.reshape(matrix, [tf.maximum(3 - count, 2), 2])
    end
  end
end
