# frozen_string_literal: true

# Shorthand for specs that build and run graphs.
module Graphs
  NAN = Float::NAN
  INF = Float::INFINITY
  EXECUTION_ERROR = TensorStream::Evaluator::EvaluatorExcecutionException
  # What the gem raises when it refuses a graph or its inputs. A panic is among them, but see `Panics`.
  FAILURES = [TensorStream::TensorStreamError, EXECUTION_ERROR].freeze

  def tf = TensorStream

  def c(...) = tf.constant(...)

  def op(...) = tf._op(...)

  # The gradient of `y` with respect to one tensor.
  def grad(y, x) = tf.gradients(y, [x]).first

  # Runs the fetches in a new session. Variables keep the values that they have.
  def evaluate(...) = tf.session.run(...)

  # A new session that has run the variables' initializers.
  def started(evaluator = :rust_evaluator, **options)
    session = tf.session(evaluator, **options)
    session.run(tf.global_variables_initializer)
    session
  end

  # Builds the block's nodes in a new graph, and returns the block's value.
  def in_another_graph
    result = nil
    tf.graph.as_default { result = yield }
    result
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

  # Matches a block that raises one of the gem's own errors, and not one of Ruby's, such as NoMethodError.
  def be_refused(message = nil)
    raise_error(a_kind_of(TensorStream::TensorStreamError).or(a_kind_of(EXECUTION_ERROR)), message)
  end

  def raise_value_error(message)
    raise_error(TensorStream::ValueError, message)
  end

  def raise_execution_error(message)
    raise_error(EXECUTION_ERROR, message)
  end

  # Matches the same nesting and classes. A Float may differ by `relative` of the expected one, plus `absolute`.
  def be_values(expected, relative: 1e-5, absolute: 0.0)
    Values.new(expected, relative, absolute)
  end

  Values = Struct.new(:expected, :relative, :absolute) do
    def matches?(actual)
      @difference = first_difference(actual, expected, [])
      @difference.nil?
    end

    def failure_message = @difference

    def failure_message_when_negated = "expected other values than #{expected.inspect}"

    private

    def first_difference(have, want, path)
      if have.is_a?(Array) && want.is_a?(Array) && have.size == want.size
        want.each_index.lazy.filter_map { |at| first_difference(have[at], want[at], [*path, at]) }.first
      elsif !same?(have, want)
        "at #{path}: expected #{want.inspect}, got #{have.inspect}, in #{expected.inspect[0, 300]}"
      end
    end

    def same?(have, want)
      return have.eql?(want) unless have.is_a?(Float) && want.is_a?(Float)
      return have.nan? if want.nan?
      return have == want if want.infinite?

      (have - want).abs <= want.abs * relative + absolute
    end
  end
end
