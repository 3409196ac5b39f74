# frozen_string_literal: true

require_relative "adapter"
require_relative "../models/tiny_decoder"

RSpec.describe "informers' sessions" do
  include RubyProcess

  include_context "with files"

  def session_for(path, **options) = Informers::PreTrainedModel.new(path, **options).session

  describe "of a decoder" do
    let(:path) { scratch("decoder.onnx", TinyDecoder.new(form: :merged).bytes) }
    let(:session) { session_for(path) }

    # As informers does: no caches with the prompt, and then the last step's.
    def step(tokens, position, caches = nil)
      total = position + tokens.size
      feeds = {input_ids: [tokens], position_ids: [[*position...total]], attention_mask: [[1] * total]}
      feeds[:use_cache_branch] = [!caches.nil?]
      feeds.merge!(TinyDecoder::PASTS.zip(caches).to_h) if caches
      logits, *presents = session.run(nil, feeds)
      [logits.first.last, presents]
    end

    it "names its outputs in order" do
      expect(session.outputs.map { |output| output[:name] }).to eq(["logits", *TinyDecoder::PRESENTS])
    end

    it "gives ONNX Runtime's greedy tokens, though the first step has no caches" do
      logits, caches = step([3, 1, 4], 0)
      tokens = (3..8).map do |position|
        token = logits.index(logits.max)
        logits, caches = step([token], position, caches)
        token
      end

      expect(tokens).to eq([4, 14, 14, 1, 1, 11])
    end

    it "lets two beams go on from one cache" do
      _logits, shared = step([3, 1], 0)
      _logits, first_beam = step([4], 2, shared)
      step([9], 2, shared)
      logits, _caches = step([5], 3, first_beam)
      at_once, _caches = step([3, 1, 4, 5], 0)

      expect(logits).to match(at_once.map { |logit| be_within(1e-5).of(logit) })
    end

    it "raises onnxruntime's error for a token that the model does not have" do
      expect { step([99], 0) }.to raise_error(OnnxRuntime::Error, /99/)
    end

    it "names an input that informers had no value for" do
      expect { session.run(nil, {input_ids: [[1]], attention_mask: nil}) }
        .to raise_error(OnnxRuntime::Error, "the input attention_mask needs a value, not nil")
    end

    it "takes the options of ONNX Runtime" do
      expect { session_for(path, providers: [], log_severity_level: 4) }.not_to output.to_stderr
    end

    it "says that it has no GPU" do
      expect { session_for(path, providers: ["CUDAExecutionProvider"]) }.to output(/using the CPU/).to_stderr
    end
  end

  it "raises the error after which informers downloads external data" do
    FileUtils.cp(fixture("models/external.onnx"), folder)

    expect { session_for(scratch("external.onnx")) }
      .to raise_error(OnnxRuntime::Error, /No such file or directory.*external\.data/)
  end

  it "raises onnxruntime's error for a damaged file" do
    expect { session_for(scratch("model.onnx", "\xff")) }.to raise_error(OnnxRuntime::Error, /cannot read/)
  end

  it "leaves the onnxruntime gem's own class to the rest of the program" do
    expect(OnnxRuntime::InferenceSession).not_to be(Informers::OnnxRuntime::InferenceSession)
  end

  it "hides nothing else of that gem from a class that includes Informers" do
    stub_const("OnnxRuntime::Model", Class.new)

    expect(Informers::OnnxRuntime::Model).to be(OnnxRuntime::Model)
  end

  it "is loaded only when it is required" do
    expect(output_of_ruby('require "tensor_stream_rs"; print $LOADED_FEATURES.grep(%r{_rs/informers})')).to eq("[]")
  end

  it "refuses another major version of informers" do
    environment = {"STAND_IN_VERSION" => "2.0.0"}
    output = output_of_ruby('require "tensor_stream_rs/informers"', "-I#{__dir__}/stand_in", environment:)

    expect(output).to include("needs informers 1.2 or a later 1.x, not 2.0.0")
  end
end
