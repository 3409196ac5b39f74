# frozen_string_literal: true

# A seeded, smooth function of float64 matrices, made of loops and branches within each other. Integers alone choose
# the branches and count the iterations, so central differences hold everywhere.
class RandomNesting
  PLAIN = %i[unary binary product transposition broadcast lookup reshaping].freeze
  NESTED = %i[branch selection repetition scanning mapping hazard].freeze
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
    grow(PLAIN)
    @result = grow(%i[repetition scanning mapping]) + grow
  end

  private

  def tf = TensorStream

  def pick(choices) = choices.sample(random: @random)

  # Recent nodes are likelier, which makes chains.
  def matrix = pick(pick([@matrices, @matrices.last(3)]))

  # 0, 1 or 2
  def integer = (pick(pick([@integers, @integers.last(1)])) + @random.rand(3)) % 3

  def grow(steps = pick([PLAIN, (@depth < DEEPEST) ? NESTED : PLAIN])) = send(pick(steps)).tap { |made| @matrices << made }

  # A few more nodes, which may use `matrices` and `integers`. Those of a branch may be used after it too.
  def block(matrices = [], integers = [], leaks: false)
    saved = [@matrices, @integers]
    @matrices, @integers, @depth = @matrices + matrices, @integers + integers, @depth + 1
    @random.rand(3).times { grow(PLAIN) }
    made = block_given? ? yield : grow
    saved[0] = @matrices if leaks
    @matrices, @integers, @depth = *saved, @depth - 1
    made
  end

  def unary = tf.public_send(pick(%i[tanh sin cos negate identity]), matrix)

  def binary = tf.sin(matrix.public_send(pick(%i[+ - *]), matrix))

  def product = tf.tanh(tf.matmul(matrix, matrix))

  def transposition = tf.transpose(matrix)

  def broadcast = tf.broadcast_to(pick([matrix[0], tf.reduce_mean(matrix)]), [2, 2])

  def lookup = pick([true, false]) ? tf.gather(matrix, tf.stack([integer % 2, 1])) : matrix * matrix[integer % 2]

  # Its shape is known only when it runs.
  def reshaping = tf.reshape(matrix, [@two, -1])

  def branch = tf.cond(integer > 0, *Array.new(2) { pick([true, true, false]) ? block(leaks: pick([true, false])) : matrix })

  def selection = integer.then { |chosen| tf.case({tf.equal(chosen, 0) => block, tf.equal(chosen, 1) => matrix, :default => block}) }

  def repetition(count = integer, &body)
    step = lambda do |i, (first, second)|
      [i + 1, block([first, second], [i]) { [tf.sin((body ? body.call(i) : grow) + first), pick([first, second, matrix])] }]
    end
    pick(tf.while_loop(->(i, _) { i < count }, step, [0, [matrix, matrix]]).last.first(pick([1, 1, 2])))
  end

  def sequences = [tf.stack([matrix, matrix]), tf.stack([integer, integer])]

  def scanning
    step = ->(state, (row, number)) { block([state, row], [number]) { tf.sin(grow + state) } }
    tf.reduce_mean(tf.scan(step, sequences, initializer: matrix, reverse: pick([true, false])), 0)
  end

  def mapping = tf.reduce_mean(tf.map_fn(->((row, number)) { block([row], [number]) }, sequences), 0)

  # A value that must be neither computed nor differentiated when `count` is 0, and is then not read.
  def hazard
    count = integer
    value = case @random.rand(3)
    when 0 then tf.sqrt((tf.sin(matrix) + 2.0) * tf.cast(count, :float64))
    when 1 then tf.gather(matrix, tf.stack([2 - count, 0]))
    else tf.reshape(matrix, [tf.maximum(3 - count, 2), 2])
    end
    case @random.rand(4)
    when 0 then tf.cond(count > 0, value * matrix, matrix)
    when 1 then repetition(count) { value * matrix }
    when 2 then repetition { |i| tf.cond(i < count, tf.matmul(matrix, value), matrix) }
    else repetition { repetition(count) { value } }
    end
  end
end
