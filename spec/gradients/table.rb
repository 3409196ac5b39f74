# frozen_string_literal: true

# The rows of the gradient spec. Each file in rows/ adds some with `GradientTable.rows { row ... }`.
module GradientTable
  Row = Struct.new(:op, :label, :values, :ruby, :build)
  # An input's elements, as opposed to its shape.
  Values = Struct.new(:value)

  @all = []
  @streams = {}

  class << self
    attr_reader :all

    def rows(&block) = instance_exec(&block)

    # An input is a shape, filled from -1 to 1, or the result of `within` or `exactly`. The block gets a float64
    # placeholder for each, and returns one tensor or several. `ruby: false` marks a row that TensorStream's own
    # evaluator cannot run, or gets wrong before any gradient is taken.
    def row(op, label, *inputs, ruby: true, &build)
      filled = inputs.map { |input| input.is_a?(Values) ? input : within(-1.0..1.0, input) }
      all << Row.new(op, label, filled.map(&:value), ruby, build)
    end

    def within(range, shape)
      Values.new(random_elements(range, shape))
    end

    def exactly(value) = Values.new(value)

    def ts = TensorStream

    # A node that TensorStream has no function for.
    def op(...) = TensorStream._op(...)

    # An integer tensor whose value is not known while the graph is built.
    def opaque(value) = TensorStream.negate(TensorStream.negate(TensorStream.constant(value, dtype: :int32)))

    private

    def random_elements(range, shape)
      return random.rand(range) if shape.empty?

      Array.new(shape.first) { random_elements(range, shape.drop(1)) }
    end

    # Each row has a stream of its own, seeded by its position.
    def random
      @streams[all.size] ||= Random.new(all.size)
    end
  end
end

Dir[File.join(__dir__, "rows", "*.rb")].each { |file| require file }
