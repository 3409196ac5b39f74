# frozen_string_literal: true

require "yaml"

# The cases are recorded data: each is a Ruby expression and its value. tensorflow.yml describes the format.
RSpec.describe "graphs with known values", numerics: :tensorflow do
  include Graphs

  def conv_row(row, kernel, stride, padding)
    image = tf.reshape(c(row), [1, 1, -1, 1])
    filter = tf.reshape(c(kernel), [1, -1, 1, 1])
    tf.reshape(tf.nn.conv2d(image, filter, [1, 1, stride, 1], padding), [-1])
  end

  def three_steps(optimizer)
    w = tf.variable(1.0)
    step = optimizer.minimize(w * w)
    session = started
    values = Array.new(3) do
      session.run(step)
      session.run(w)
    end
    c(values)
  end

  def value_of(expression)
    tf.session(:rust_evaluator).run(instance_eval(expression))
  end

  %w[tensorflow.yml reports.yml].each do |file|
    describe "in #{file}" do
      YAML.load_file(File.expand_path("../fixtures/cases/#{file}", __dir__)).each do |row|
        expression, want = row.values_at("expr", "want")

        if want == "error"
          it "refuses #{expression}" do
            expect { value_of(expression) }.to be_refused
          end
        else
          it "computes #{expression}" do
            expect(value_of(expression)).to be_values(want)
          end
        end
      end
    end
  end
end
