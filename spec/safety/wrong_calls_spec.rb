# frozen_string_literal: true

# CALLS=100000 makes more of them, and CALLS_SEED others.
RSpec.describe "seeded wrong calls" do
  include_context "with hazards"

  let(:random) { Random.new(Integer(ENV.fetch("CALLS_SEED", 1))) }
  let(:x) { ts.placeholder(:float32, name: "x") }
  let(:n) { ts.placeholder(:int32, name: "n") }

  # The graph functions that this gem adds or replaces.
  functions = TensorStreamRs::Signatures.sections.values.flatten(1).grep(TensorStreamRs::Signatures::Signature).select do |signature|
    owner, name = TensorStreamRs::Signatures.locate(signature.label)
    owner.instance_method(name).super_method.owner.name&.match?(/\ATensorStreamRs::Ops::\w+\z/)
  end

  before { TensorStreamRs.memory_limit = 2**22 }

  def pick(*choices) = choices.sample(random: random)

  def numbers(shape) = shape.empty? ? random.rand(-1..3) : Array.new(shape.first) { numbers(shape.drop(1)) }

  def table = numbers(Array.new(random.rand(5)) { random.rand(1..3) })

  def oddity
    pick(nil, true, false, -1, 2**31, 2**62, 2**70, -2**63, 0.5, Float::NAN, Float::INFINITY, 1r / 3, 1i, "", "SAME", "ij,jk", "\xFF", :max, :float32, :int8, :string,
      [], [[]], [nil], [[1], [2, 3]], [1, "a"], [2**40, 0], [1] * 40, [].tap { |array| array << array }, {}, {a: 1}, 0..1, Range.new(1, nil), 1.0..2.0, Object.new, BasicObject, ->(*all) { all })
  end

  def value = pick(-> { oddity }, -> { table }, -> { numbers([]) }, -> { TensorStreamRs::Tensor.new(table, dtype: pick(:float32, :int64, :boolean)) }).call

  def operand = pick(-> { value }, -> { value }, -> { x }, -> { n }, -> { ts.constant(table, dtype: pick(:float32, :int32)) }).call

  # Calls a method with as many arguments as it takes, and with some of its keywords.
  def call(method, parameters = method.parameters, &argument)
    counts = {req: -> { 1 }, opt: -> { random.rand(2) }, rest: -> { random.rand(3) }}
    arguments = Array.new(parameters.sum { |kind, _| counts[kind]&.call || 0 }, &argument)
    keywords = parameters.filter_map { |kind, name| [name, value] if kind == :keyreq || (kind == :key && random.rand(4).zero?) }.to_h
    @call = [method.name, arguments, keywords]
    method.call(*arguments, **keywords)
  end

  def kind_of(parameter)
    return :rest if parameter.mark == "*"

    {[true, true] => :req, [true, false] => :keyreq}.fetch([parameter.required?, parameter.by_position], :key)
  end

  def expect_clean_failures
    outcomes = Array.new(Integer(ENV.fetch("CALLS", 600))) do
      yield
      :worked
    rescue TensorStream::TensorStreamError, TensorStream::Evaluator::EvaluatorExcecutionException => error
      error.is_a?(TensorStreamRs::InternalError) ? describe_escape(error) : :refused
    rescue StandardError, SystemStackError, NoMemoryError => error
      describe_escape(error)
    end
    escapes = outcomes.grep(Array).uniq(&:first)
    expect(escapes).to be_empty, escapes.join("\n")
    expect(outcomes).to include(:worked, :refused)
  end

  def describe_escape(error) = ["#{error.class} at #{error.backtrace.grep(%r{lib/tensor_stream_rs}).first}", "  #{error.message[0, 100].inspect} for #{@call.inspect[0, 200]}"]

  it "of Session#run fail cleanly" do
    fetches = [x + 1.0, ts.matmul(x, x), ts.gather(x, n), ts.reshape(x, n), ts.tile(x, n), ts.reduce_sum(x, n), ts.zeros(n), ts.cast(n, :string), ts.placeholder(:string, name: "s")]
    expect_clean_failures do
      feeds = {x => value, n => value, pick("s", "s", "s", :x, oddity) => value}
      @call = [pick(*fetches, *fetches, oddity), {:feed_dict => pick(*[feeds] * 9, oddity), pick(:as, :log_intermediates) => pick(nil, nil, nil, :tensor, oddity)}]
      session.run(@call.first, **@call.last)
    end
  end

  it "of graph functions fail cleanly" do
    TensorStreamRs.loop_limit = 100
    expect_clean_failures do
      signature = pick(*functions)
      *group, name = signature.label.split(".")
      parameters = signature.parameters.map { |parameter| [kind_of(parameter), parameter.names.first] }
      result = call(group.reduce(ts, :public_send).method(name), parameters) { operand }
      result = result.call(pick([2, 3], value)) if result.is_a?(TensorStream::Initializer)
      session.run(result, feed_dict: {x => table, n => table})
    end
  end

  it "of Tensor's methods fail cleanly" do
    names = TensorStreamRs::Tensor.public_instance_methods(false).sort - %i[save to_numo encode_with init_with]
    expect_clean_failures do
      tensor = TensorStreamRs::Tensor.new(table)
      call(pick(*names.map { |name| tensor.method(name) }, TensorStreamRs::Tensor.allocate.method(:initialize), TensorStreamRs::Tensor.method(:from_binary))) { value }
    end
  end
end
