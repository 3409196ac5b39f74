# frozen_string_literal: true

# Grows a random graph of integer vectors, and computes each node's value with Ruby's own Integers.
class RandomIntegers
  LENGTH = 3
  RANGES = {
    int8: -2**7...2**7, uint8: 0...2**8, int16: -2**15...2**15, uint16: 0...2**16,
    int32: -2**31...2**31, uint32: 0...2**32, int64: -2**63...2**63, uint64: 0...2**64
  }.freeze

  # `fits` is whether every value up to and including this one is within int64.
  Term = Struct.new(:node, :values, :fits, :text)

  BINARY = {
    add: ->(a, b) { a + b },
    sub: ->(a, b) { a - b },
    mul: ->(a, b) { a * b },
    squared_difference: ->(a, b) { (a - b)**2 },
    max: ->(a, b) { [a, b].max },
    min: ->(a, b) { [a, b].min },
    bitwise_xor: ->(a, b) { a ^ b }
  }.freeze
  DIVISIONS = {div: ->(a, b) { a / b }, floor_div: ->(a, b) { a / b }, mod: ->(a, b) { a % b }}.freeze
  UNARY = {negate: :-@.to_proc, abs: :abs.to_proc, square: ->(x) { x * x }, sign: ->(x) { x <=> 0 }}.freeze
  KINDS = %i[
    binary binary division unary power total mean scan product scatter cast choice branch repeat assignment
  ].freeze

  attr_reader :feeds

  def initialize(seed)
    @random = Random.new(seed)
    @feeds = {}
    @types = RANGES.keys.sample(2, random: @random)
  end

  def term(depth)
    return source if depth.zero?

    send(pick(KINDS), depth - 1)
  end

  private

  def tf = TensorStream

  def pick(choices) = choices.sample(random: @random)

  def number(range)
    bits = @random.rand(1..range.max.bit_length)
    small = @random.rand(-3..3)
    others = Array.new(5) { @random.rand(-2**bits..2**bits) }
    pick([range.min, range.max, small, *others]).clamp(range.min, range.max)
  end

  def pairwise(formula, left, right)
    left.values.zip(right.values).map { |pair| formula.call(*pair) }
  end

  def spread(scalar) = tf.broadcast_to(scalar, [LENGTH])

  def new_term(name, node, values, *operands)
    fits = operands.all?(&:fits) && values.all?(RANGES[:int64])
    Term.new(node, values, fits, "#{name}(#{operands.map(&:text).join(", ")})")
  end

  def source
    dtype = pick(@types)
    values = Array.new(LENGTH) { number(RANGES[dtype]) }
    kind = pick(%i[constant feed variable])
    node = case kind
    when :constant then tf.constant(values, dtype:)
    when :variable then tf.variable(values, dtype:)
    when :feed then tf.placeholder(pick(RANGES.keys), shape: [LENGTH]).tap { |fed| @feeds[fed] = values }
    end
    new_term("#{kind} #{node.data_type} #{values}", node, values)
  end

  def binary(depth)
    name, formula = pick(BINARY.to_a)
    a = term(depth)
    b = term(depth)
    new_term(name, tf._op(name, a.node, b.node), pairwise(formula, a, b), a, b)
  end

  def division(depth)
    name, formula = pick(DIVISIONS.to_a)
    a = term(depth)
    b = term(depth)
    return a if b.values.any?(&:zero?)

    new_term(name, tf._op(name, a.node, b.node), pairwise(formula, a, b), a, b)
  end

  def unary(depth)
    name, formula = pick(UNARY.to_a)
    x = term(depth)
    new_term(name, tf._op(name, x.node), x.values.map(&formula), x)
  end

  def power(depth)
    exponent = @random.rand(0..5)
    x = term(depth)
    new_term("pow #{exponent}", x.node**exponent, x.values.map { |value| value**exponent }, x)
  end

  def total(depth)
    function, operator = pick([%i[reduce_sum +], %i[reduce_prod *]])
    x = term(depth)
    node = spread(tf.public_send(function, x.node))
    new_term(function, node, [x.values.reduce(operator)] * LENGTH, x)
  end

  def mean(depth)
    x = term(depth)
    value = Rational(x.values.sum, LENGTH).truncate
    new_term(:mean, spread(tf.reduce_mean(x.node)), [value] * LENGTH, x)
  end

  def scan(depth)
    function, operator, start = pick([[:cumsum, :+, 0], [:cumprod, :*, 1]])
    exclusive = pick([true, false])
    x = term(depth)
    values = Array.new(LENGTH) { |at| x.values.first(exclusive ? at : at + 1).reduce(start, operator) }
    new_term("#{function} #{exclusive}", tf.public_send(function, x.node, exclusive:), values, x)
  end

  def product(depth)
    rows = Array.new(LENGTH) { term([depth - 1, 0].max) }
    x = term(depth)
    matrix = tf._op(:stack, *rows.map(&:node), axis: 0)
    node = tf._op(:mat_mul, matrix, tf.reshape(x.node, [1, LENGTH]), transpose_b: true)
    values = rows.map { |row| row.values.zip(x.values).sum { |a, b| a * b } }
    new_term(:mat_mul, tf.reshape(node, [LENGTH]), values, *rows, x)
  end

  def scatter(depth)
    places = Array.new(LENGTH) { @random.rand(LENGTH) }
    x = term(depth)
    values = Array.new(LENGTH) { |place| x.values.select.with_index { |_, at| places[at] == place }.sum }
    new_term("scatter #{places}", tf.scatter_nd(places.zip, x.node, [LENGTH]), values, x)
  end

  def cast(depth)
    dtype = pick(RANGES.keys)
    x = term(depth)
    new_term("cast #{dtype}", tf.cast(x.node, dtype), x.values, x)
  end

  def choice(depth)
    a = term(depth)
    b = term(depth)
    node = tf._op(:where, tf._op(:less, a.node, b.node), b.node, a.node)
    new_term(:where, node, a.values.zip(b.values).map(&:max), a, b)
  end

  # The branch that is not taken may overflow.
  def branch(depth)
    taken = term(depth)
    other = term(depth)
    flag = tf.placeholder(:int32, shape: [])
    @feeds[flag] = 1
    new_term("cond(else #{other.text})", tf.cond(flag > 0, taken.node, other.node), taken.values, taken)
  end

  def repeat(depth)
    name, formula = pick(BINARY.to_a)
    times = @random.rand(1..4)
    start = term(depth)
    operand = term(depth)
    body = ->(i, state) { [i + 1, tf.cast(tf._op(name, state, operand.node), state.data_type)] }
    _, node = tf.while_loop(->(i, _) { i < times }, body, [0, start.node])
    times.times.reduce(start) do |state, _|
      new_term("loop #{name}", node, pairwise(formula, state, operand), state, operand)
    end
  end

  def assignment(depth)
    name, formula = pick([[:assign, ->(_, b) { b }], [:assign_add, BINARY[:add]], [:assign_sub, BINARY[:sub]]])
    dtype = pick(@types)
    held = Array.new(LENGTH) { number(RANGES[dtype]) }
    variable = new_term("#{dtype} #{held}", tf.variable(held, dtype:), held)
    x = term(depth)
    node = tf._op(name, x.node, var_name: variable.node.name, data_type: dtype)
    new_term(name, node, pairwise(formula, variable, x), variable, x)
  end
end
