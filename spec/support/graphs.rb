# frozen_string_literal: true

# Shorthand for the specs of the evaluator and the session.
module Graphs
  NAN = Float::NAN
  INF = Float::INFINITY
  FAILURES = [TensorStream::TensorStreamError, TensorStream::Evaluator::EvaluatorExcecutionException].freeze

  def tf = TensorStream

  def c(...) = tf.constant(...)

  def op(...) = tf._op(...)

  def grad(y, x) = tf.gradients(y, [x]).first

  # Runs the initializers first.
  def started(evaluator = :rust_evaluator, **options)
    tf.session(evaluator, **options).tap { |session| session.run(tf.global_variables_initializer) }
  end

  def with_settings(**settings)
    before = settings.to_h { |name, _| [name, TensorStreamRs.public_send(name)] }
    settings.each { |name, value| TensorStreamRs.public_send(:"#{name}=", value) }
    yield
  ensure
    before.each { |name, value| TensorStreamRs.public_send(:"#{name}=", value) }
  end

  # The ops that the Ruby evaluator ran in the block.
  def ops_run_in_ruby(&)
    ran = []
    trace = TracePoint.new(:call) { |point| ran << point.binding.local_variable_get(:tensor).operation }
    trace.enable(target: TensorStream::Evaluator::BaseEvaluator.instance_method(:invoke), &)
    ran
  end

  # Matches the same nesting and classes. A Float may differ by `relative` of the expected one, plus `absolute`.
  def be_values(expected, relative: 1e-5, absolute: 0.0)
    Values.new(expected, relative, absolute)
  end

  Values = Struct.new(:expected, :relative, :absolute) do
    def matches?(actual) = (@difference = difference(actual, expected, [])).nil?

    def failure_message = @difference

    def failure_message_when_negated = "expected other values than #{expected.inspect}"

    def difference(have, want, path)
      if have.is_a?(Array) && want.is_a?(Array) && have.size == want.size
        want.each_index.lazy.filter_map { |at| difference(have[at], want[at], [*path, at]) }.first
      elsif !same?(have, want)
        "at #{path}: expected #{want.inspect}, got #{have.inspect}, in #{expected.inspect[0, 300]}"
      end
    end

    def same?(have, want)
      return have.eql?(want) unless have.is_a?(Float) && want.is_a?(Float)

      want.finite? ? (have - want).abs <= want.abs * relative + absolute : have.to_s == want.to_s
    end
  end
end
