# frozen_string_literal: true

RSpec.describe "choosing an evaluator" do
  include Graphs
  include RubyProcess

  # Which evaluator really computes in a session that is made with these arguments.
  def evaluator_for(*arguments)
    in_ruby = ops_run_in_ruby { expect(tf.session(*arguments).run(c(1) + 1)).to eq(2) }
    in_ruby.empty? ? :rust : :ruby
  end

  it "registers itself with TensorStream" do
    expect(TensorStream::Evaluator.evaluators.fetch("rust")[:class]).to be(TensorStream::Evaluator::RustEvaluator)
  end

  it "takes Rust by default" do
    expect(evaluator_for(nil)).to eq(:rust)
    expect(evaluator_for([])).to eq(:rust)
  end

  it "honours each session's choice" do
    expect(evaluator_for(:ruby_evaluator)).to eq(:ruby)
    expect(evaluator_for(:rust_evaluator)).to eq(:rust)
    expect(evaluator_for("ruby_evaluator")).to eq(:ruby)
  end

  it "takes the first of a list" do
    expect(evaluator_for(%i[ruby_evaluator rust_evaluator])).to eq(:ruby)
    expect(evaluator_for(%i[rust_evaluator ruby_evaluator])).to eq(:rust)
  end

  [:opencl_evaluator, %i[rust_evaluator base_evaluator], 3].each do |name|
    it "lists the known names for #{name.inspect}" do
      expect { tf.session(name) }.to raise_value_error(/unknown evaluator.*ruby_evaluator, rust_evaluator/)
    end
  end

  describe "with TENSOR_STREAM_EVALUATOR" do
    def force(name)
      stub_const("ENV", ENV.to_h.merge("TENSOR_STREAM_EVALUATOR" => name))
    end

    it "overrides any choice with Rust" do
      force("rust")

      expect(evaluator_for(:ruby_evaluator)).to eq(:rust)
      expect(evaluator_for(:opencl_evaluator)).to eq(:rust)
      expect(evaluator_for(%i[opencl_evaluator ruby_evaluator])).to eq(:rust)
    end

    it "overrides any choice with Ruby" do
      force("ruby")

      expect(evaluator_for).to eq(:ruby)
      expect(evaluator_for(:rust_evaluator)).to eq(:ruby)
    end

    it "refuses an unknown name" do
      force("fortran")

      expect { tf.session }.to raise_value_error(/fortran/)
    end
  end

  describe "in a new process" do
    def output_with_settings(program, *flags, evaluator: nil, numerics: nil, threads: nil)
      environment = {
        "TENSOR_STREAM_EVALUATOR" => evaluator,
        "TENSOR_STREAM_NUMERICS" => numerics,
        "TENSOR_STREAM_THREADS" => threads
      }
      output_of_ruby(program, *flags, environment:)
    end

    it "switches an unmodified program, with its settings from the environment, and leaves no patch behind" do
      program = <<~'RUBY'
        require "tensor_stream"
        puts "sum: #{TensorStream.session(:ruby_evaluator).run(TensorStream.constant(0.1) + 0.2)}"
        puts "threads: #{TensorStreamRs.threads}"
        puts "File is Ruby's: #{File.respond_to?(:exists?) == (RUBY_VERSION < "3.2")}"
        puts "YAML is Ruby's: #{YAML.method(:safe_load).source_location.first.include?("psych")}"
      RUBY
      settings = {evaluator: "rust", numerics: "tensorflow", threads: "3"}

      expect(output_with_settings(program, "-rtensor_stream/rust", **settings)).to eq(<<~TEXT)
        sum: 0.30000001192092896
        threads: 3
        File is Ruby's: true
        YAML is Ruby's: true
      TEXT
    end

    it "takes over from a TensorStream that was already in use" do
      program = <<~'RUBY'
        def File.exists?(path) = exist?(path) unless File.respond_to?(:exists?)
        require "tensor_stream"
        ts = TensorStream
        v = ts.get_variable("v", shape: [], initializer: ts.ones_initializer)
        x = ts.constant([[1], [2]]) + ts.constant([10, 20])
        TensorStream::Session.default_session
        earlier = ts.session(:ruby_evaluator)
        TensorStream::RubyStorageManager.current_storage_manager.assign_value(v.graph, v.name, 4.0)

        require "tensor_stream_rs"
        puts "earlier node: #{x.eval}"
        puts "earlier value: #{(v + 1.0).eval}"
        puts "earlier session: #{earlier.run(v)}"
      RUBY

      expect(output_with_settings(program)).to eq(<<~TEXT)
        earlier node: [[11, 21], [12, 22]]
        earlier value: 5.0
        earlier session: 4.0
      TEXT
    end

    it "refuses a bad setting in the environment, by name" do
      program = 'require "tensor_stream_rs"'

      expect(output_with_settings(program, threads: "many")).to match(/TENSOR_STREAM_THREADS must be.*many/)
      expect(output_with_settings(program, numerics: "exact")).to match(/TENSOR_STREAM_NUMERICS must be.*exact/)
    end
  end

  {
    numerics: [:fast, nil],
    threads: [0, 1.5, "2", 10**6],
    loop_limit: [0],
    memory_limit: [-1],
    disabled_passes: [[:inline]]
  }.each do |setting, bad_values|
    bad_values.each do |value|
      it "refuses #{setting} = #{value.inspect}, and keeps the old setting" do
        before = TensorStreamRs.public_send(setting)

        expect { TensorStreamRs.public_send(:"#{setting}=", value) }.to raise_error(TensorStream::ValueError)
        expect(TensorStreamRs.public_send(setting)).to eq(before)
      end
    end
  end
end
