# frozen_string_literal: true

require "yaml"

RSpec.describe "graphs with known values", numerics: :tensorflow do
  include Graphs

  def conv_row(row, kernel, stride, padding)
    image, filter = tf.reshape(c(row), [1, 1, -1, 1]), tf.reshape(c(kernel), [1, -1, 1, 1])
    tf.reshape(tf.nn.conv2d(image, filter, [1, 1, stride, 1], padding), [-1])
  end

  def three_steps(optimizer)
    w = tf.variable(1.0)
    step = optimizer.minimize(w * w)
    session = started
    c(Array.new(3) { session.run(step).then { session.run(w) } })
  end

  def started_session = started

  # An expression gives a tensor to run, or `Values.new(result)` if it has done the running itself.
  def value(expression)
    stub_const("Values", Graphs::Values)
    stub_const("NAN", Float::NAN)
    stub_const("INF", Float::INFINITY)
    result = instance_eval(expression)
    result.is_a?(Graphs::Values) ? result.expected : tf.session(:rust_evaluator).run(result)
  end

  %w[tensorflow reports wrong_answers].flat_map { |name| YAML.load_file("#{__dir__}/../fixtures/cases/#{name}.yml") }.each do |row|
    expression, want = row.values_at("expr", "want")

    it expression do
      next expect { value(expression) }.to raise_error { |error| expect(Graphs::FAILURES).to include(be === error) } if want == "error"

      expect(value(expression)).to be_values(want)
    end
  end
end
