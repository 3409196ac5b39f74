# frozen_string_literal: true

# A call may work or be refused. It may not panic, or let one of Ruby's own errors escape.
# CALLS=100000 makes more of them, and CALLS_SEED others.
RSpec.describe "seeded wrong calls" do
  include Graphs

  include_context "with hazards"

  let(:random) { Random.new(Integer(ENV.fetch("CALLS_SEED", 1))) }
  let(:x) { tf.placeholder(:float32, name: "x") }
  let(:n) { tf.placeholder(:int32, name: "n") }

  before { TensorStreamRs.memory_limit = 2**22 }

  def pick(*choices) = choices.sample(random:)

  def numbers(shape)
    return random.rand(-1..3) if shape.empty?

    Array.new(shape.first) { numbers(shape.drop(1)) }
  end

  # Small integers, in a shape of rank 0 to 4.
  def table
    numbers(Array.new(random.rand(5)) { random.rand(1..3) })
  end

  def oddity
    self_containing = []
    self_containing << self_containing
    pick(
      nil, true, false,
      -1, 2**31, 2**62, 2**70, -2**63, 0.5, Float::NAN, Float::INFINITY, 1r / 3, 1i,
      "", "SAME", "ij,jk", "\xFF", :max, :float32, :int8, :string,
      [], [[]], [nil], [[1], [2, 3]], [1, "a"], [2**40, 0], [1] * 40, self_containing,
      {}, {a: 1}, 0..1, Range.new(1, nil), 1.0..2.0, Object.new, BasicObject, ->(*all) { all }
    )
  end

  def any_value
    case pick(:oddity, :table, :scalar, :tensor)
    when :oddity then oddity
    when :table then table
    when :scalar then numbers([])
    when :tensor then TensorStreamRs::Tensor.new(table, dtype: pick(:float32, :int64, :boolean))
    end
  end

  def any_operand
    case pick(:value, :value, :floats, :integers, :constant)
    when :value then any_value
    when :floats then x
    when :integers then n
    when :constant then c(table, dtype: pick(:float32, :int32))
    end
  end

  # Calls a method with as many of the block's values as it takes, and with some of its keywords.
  # @param parameters [Array] as `Method#parameters` gives them
  def call_at_random(method, parameters = method.parameters, &argument)
    count = parameters.sum { |kind, _| positional_count(kind) }
    arguments = Array.new(count, &argument)
    keywords = {}
    parameters.each do |kind, name|
      keywords[name] = any_value if kind == :keyreq || (kind == :key && random.rand(4).zero?)
    end

    @last_call = [method.name, arguments, keywords]
    method.call(*arguments, **keywords)
  end

  def positional_count(kind)
    case kind
    when :req then 1
    when :opt then random.rand(2)
    when :rest then random.rand(3)
    else 0
    end
  end

  def expect_clean_failures
    outcomes = Set.new
    escapes = {}
    Integer(ENV.fetch("CALLS", 600)).times do
      yield
      outcomes << :worked
    rescue StandardError, SystemStackError, NoMemoryError => error
      if refusal?(error)
        outcomes << :refused
      else
        escapes[origin_of(error)] ||= "#{error.message[0, 100].inspect} for #{@last_call.inspect[0, 200]}"
      end
    end

    expect(escapes).to be_empty, escapes.map { |origin, report| "#{origin}\n  #{report}" }.join("\n")
    expect(outcomes).to include(:worked, :refused)
  end

  def refusal?(error)
    Graphs::FAILURES.any? { |failure| error.is_a?(failure) } && !error.is_a?(TensorStreamRs::InternalError)
  end

  def origin_of(error)
    "#{error.class} at #{error.backtrace.grep(%r{lib/tensor_stream_rs}).first}"
  end

  it "of Session#run fail cleanly" do
    fetches = [
      x + 1.0, tf.matmul(x, x), tf.gather(x, n), tf.reshape(x, n), tf.tile(x, n), tf.reduce_sum(x, n),
      tf.zeros(n), tf.cast(n, :string), tf.placeholder(:string, name: "s")
    ]

    expect_clean_failures do
      feeds = {x => any_value, n => any_value, pick("s", "s", "s", :x, oddity) => any_value}
      fetch = pick(*fetches, *fetches, oddity)
      options = {feed_dict: pick(*[feeds] * 9, oddity)}
      options[pick(:as, :log_intermediates)] = pick(nil, nil, nil, :tensor, oddity)

      @last_call = [fetch, options]
      session.run(fetch, **options)
    end
  end

  describe "of graph functions" do
    # Those that this gem adds or replaces.
    let(:signatures) do
      declared = TensorStreamRs::Signatures.sections.values.flatten(1).grep(TensorStreamRs::Signatures::Signature)
      declared.select do |signature|
        owner, name = TensorStreamRs::Signatures.locate(signature.label)
        implementation = owner.instance_method(name).super_method
        implementation.owner.name&.match?(/\ATensorStreamRs::(Ops::\w+|Patches::Conv2d)\z/)
      end
    end

    def function_of(signature)
      *groups, name = signature.label.split(".")
      groups.reduce(tf, :public_send).method(name)
    end

    def parameters_of(signature)
      signature.parameters.map { |parameter| [kind_of(parameter), parameter.names.first] }
    end

    def kind_of(parameter)
      return :rest if parameter.mark == "*"
      return :key unless parameter.required?

      parameter.by_position ? :req : :keyreq
    end

    it "fail cleanly" do
      TensorStreamRs.loop_limit = 100

      expect_clean_failures do
        signature = pick(*signatures)
        result = call_at_random(function_of(signature), parameters_of(signature)) { any_operand }
        result = result.call(pick([2, 3], any_value)) if result.is_a?(TensorStream::Initializer)
        session.run(result, feed_dict: {x => table, n => table})
      end
    end
  end

  it "of Tensor's methods fail cleanly" do
    names = TensorStreamRs::Tensor.public_instance_methods(false).sort - %i[save to_numo encode_with init_with]

    expect_clean_failures do
      tensor = TensorStreamRs::Tensor.new(table)
      methods = names.map { |name| tensor.method(name) }
      methods << TensorStreamRs::Tensor.allocate.method(:initialize)
      methods << TensorStreamRs::Tensor.method(:from_binary)
      call_at_random(pick(*methods)) { any_value }
    end
  end
end
