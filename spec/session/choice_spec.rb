# frozen_string_literal: true

require "open3"

RSpec.describe "choosing an evaluator" do
  include Graphs

  def chosen(*names) = ops_run_in_ruby { expect(tf.session(*names).run(c(1) + 1)).to eq(2) }.empty? ? :rust : :ruby

  def ruby(program, *flags, **environment)
    cleared = %w[EVALUATOR NUMERICS THREADS].to_h { |name| ["TENSOR_STREAM_#{name}", environment[name.downcase.to_sym]] }
    Open3.capture2e(cleared, RbConfig.ruby, "-I#{__dir__}/../../lib", *flags, "-e", program).first
  end

  def forcing(name)
    stub_const("ENV", ENV.to_h.merge("TENSOR_STREAM_EVALUATOR" => name))
  end

  it "registers itself with TensorStream" do
    expect(TensorStream::Evaluator.evaluators.fetch("rust")[:class]).to be(TensorStream::Evaluator::RustEvaluator)
  end

  it "honours each session's choice" do
    choices = [nil, :ruby_evaluator, :rust_evaluator, "ruby_evaluator", %i[ruby_evaluator rust_evaluator], %i[rust_evaluator ruby_evaluator], []]
    expect(choices.map { |choice| chosen(choice) }).to eq(%i[rust ruby rust ruby ruby rust rust])
  end

  it "lists the known names for an unknown one" do
    [:opencl_evaluator, %i[rust_evaluator base_evaluator], 3].each do |name|
      expect { tf.session(name) }.to raise_error(TensorStream::ValueError, /unknown evaluator.*ruby_evaluator, rust_evaluator/)
    end
  end

  it "lets TENSOR_STREAM_EVALUATOR override any choice" do
    forcing("rust")
    expect([chosen(:ruby_evaluator), chosen(:opencl_evaluator), chosen(%i[opencl_evaluator ruby_evaluator])]).to all(eq(:rust))
    forcing("ruby")
    expect([chosen, chosen(:rust_evaluator)]).to all(eq(:ruby))
    forcing("fortran")
    expect { tf.session }.to raise_error(TensorStream::ValueError, /fortran/)
  end

  it "switches an unmodified program, with its settings from the environment, and leaves no patch behind" do
    program = <<~RUBY
      require "tensor_stream"
      p TensorStream.session(:ruby_evaluator).run(TensorStream.constant(0.1) + 0.2), TensorStreamRs.threads
      p File.respond_to?(:exists?) == (RUBY_VERSION < "3.2"), YAML.method(:safe_load).source_location.first.include?("psych")
    RUBY
    expect(ruby(program, "-rtensor_stream/rust", evaluator: "rust", numerics: "tensorflow", threads: "3").split).to eq(%w[0.30000001192092896 3 true true])
  end

  it "takes over from a TensorStream that was already in use" do
    program = <<~RUBY
      def File.exists?(path) = exist?(path) unless File.respond_to?(:exists?)
      require "tensor_stream"
      ts = TensorStream
      v = ts.get_variable("v", shape: [], initializer: ts.ones_initializer)
      x = ts.constant([[1], [2]]) + ts.constant([10, 20])
      TensorStream::Session.default_session
      earlier = ts.session(:ruby_evaluator)
      TensorStream::RubyStorageManager.current_storage_manager.assign_value(v.graph, v.name, 4.0)
      require "tensor_stream_rs"
      p [x.eval, (v + 1.0).eval, earlier.run(v)]
    RUBY
    expect(ruby(program)).to eq("[[[11, 21], [12, 22]], 5.0, 4.0]\n")
  end

  it "refuses a bad setting in the environment, by name" do
    expect(ruby("", "-rtensor_stream_rs", threads: "many")).to match(/TENSOR_STREAM_THREADS must be.*many/)
    expect(ruby("", "-rtensor_stream_rs", numerics: "exact")).to match(/TENSOR_STREAM_NUMERICS must be.*exact/)
  end

  it "refuses a bad setting, and keeps the old one" do
    {numerics: [:fast, nil], threads: [0, 1.5, "2", 10**6], loop_limit: [0], memory_limit: [-1], disabled_passes: [[:inline]]}.each do |name, values|
      before = TensorStreamRs.public_send(name)
      values.each { |value| expect { TensorStreamRs.public_send(:"#{name}=", value) }.to raise_error(TensorStream::ValueError) }
      expect(TensorStreamRs.public_send(name)).to eq(before)
    end
  end
end
