# frozen_string_literal: true

require "timeout"
require_relative "tiny_decoder"

RSpec.describe "TensorStreamRs::Model#generate" do
  include_context "with files"

  let(:model) { TinyDecoder.new.model }
  let(:prompt) { [3, 1, 4] }
  # Recorded from ONNX Runtime, for the decoder in float32 and in float16.
  let(:greedy) { [4, 14, 14, 1, 1, 11, 1, 4, 11, 14, 0, 11] }

  def refusal(message) = raise_error(TensorStream::ValueError, message)

  def model_of(inputs, outputs)
    path = scratch("model.onnx")
    TensorStreamRs.export_onnx(path, inputs:, outputs:)
    TensorStreamRs::Model.load(path)
  end

  def ids_input = TensorStream.placeholder(:int64, shape: [nil, nil])

  # A decoder whose logits are always these.
  def constant_decoder(logits)
    ids = ids_input
    model_of({input_ids: ids}, {logits: TensorStream.gather(TensorStream.constant([logits]), ids * 0)})
  end

  %i[cached uncached merged].each do |form|
    [%i[float32 float32], %i[float16 float32], %i[float16 float16]].each do |inside, outside|
      it "gives ONNX Runtime's greedy tokens for a #{form} decoder of #{inside} with outputs of #{outside}" do
        expect(TinyDecoder.new(form:, inside:, outside:).model.generate(prompt, max_tokens: 12)).to eq(greedy)
      end
    end
  end

  it "keeps the encoder's caches that a merged decoder computes with the prompt" do
    inputs = {encoder_hidden_states: [[[[0.5, -2.0], [1.0, 0.25]]]]}
    merged, uncached = %i[merged uncached].map do |form|
      TinyDecoder.new(form:, encoder: true).model.generate(prompt, max_tokens: 12, inputs:)
    end

    expect(merged).to eq(uncached)
    expect(merged).not_to eq(greedy)
  end

  it "takes a Tensor of ids" do
    expect(model.generate(TensorStreamRs::Tensor.new(prompt), max_tokens: 12)).to eq(greedy)
  end

  it "gives nothing for no tokens" do
    expect(model.generate(prompt, max_tokens: 0)).to eq([])
  end

  it "yields each token" do
    expect { |block| model.generate(prompt, max_tokens: 3, &block) }.to yield_successive_args(*greedy.first(3))
  end

  it "ends with the first token that it is to stop at" do
    last = greedy.uniq[2]

    expect(model.generate(prompt, stop: [last])).to eq(greedy[..greedy.index(last)])
  end

  it "ends when its block breaks" do
    expect(model.generate(prompt) { |id| break [:broke, id] if id == greedy[2] }).to eq([:broke, greedy[2]])
  end

  it "is stopped by Timeout, and works again" do
    endless = constant_decoder([0.0, 1.0])

    expect { Timeout.timeout(0.05) { endless.generate([0], max_tokens: 10**9) } }.to raise_error(Timeout::Error)
    expect(endless.generate([0], max_tokens: 2)).to eq([1, 1])
  end

  it "gives each of several threads what it gives alone" do
    sample = ->(model, seed) { model.generate([seed], max_tokens: 20, temperature: 2, seed:) { Thread.pass } }
    shared = model
    threads = Array.new(4) { |seed| Thread.new { sample.call(shared, seed) } }

    expect(threads.map(&:value)).to eq(Array.new(4) { |seed| sample.call(TinyDecoder.new.model, seed) })
  end

  describe "with other inputs" do
    let(:model) do
      tf = TensorStream
      inputs = {input_ids: ids_input, cache_position: tf.placeholder(:int64, shape: [nil])}
      inputs[:step] = tf.placeholder(:int64, shape: [])
      next_ids = inputs[:input_ids] * 0 + inputs[:cache_position] + inputs[:step]
      model_of(inputs, {logits: tf.gather(tf.constant(tf.session.run(tf.eye(9))), next_ids)})
    end

    it "feeds those that it is given for every token" do
      expect(model.generate([0, 0], max_tokens: 3, inputs: {step: 4})).to eq([5, 6, 7])
    end

    it "names those that are missing" do
      expect { model.generate([0]) }.to refusal("the model also takes step, which inputs: must give")
    end

    it "refuses one of the wrong shape" do
      expect { model.generate([0], inputs: {step: [4, 5]}) }.to refusal("the input step must have shape [], not [2]")
    end

    it "refuses one that it feeds itself" do
      expect { model.generate([0], inputs: {step: 1, input_ids: [[0]]}) }.to refusal(/feeds input_ids itself/)
    end
  end

  describe "with a temperature" do
    let(:model) { constant_decoder([0.1, 0.4, 0.0, 0.2, 0.3].map { |chance| Math.log(chance) }) }

    # How often each token is drawn.
    def shares(**options)
      drawn = Array.new(20) { |seed| model.generate([0], max_tokens: 100, seed:, **options) }.flatten
      drawn.tally.transform_values { |count| count.fdiv(drawn.size) }
    end

    def shares_near(weights)
      total = weights.values.sum
      match(weights.transform_values { |weight| be_within(0.03).of(weight.fdiv(total)) })
    end

    {
      {temperature: 1} => {0 => 1, 1 => 4, 3 => 2, 4 => 3},
      {temperature: 0.5} => {0 => 1, 1 => 16, 3 => 4, 4 => 9},
      {temperature: 1, top_k: 2} => {1 => 4, 4 => 3},
      {temperature: 1, top_k: 99} => {0 => 1, 1 => 4, 3 => 2, 4 => 3},
      {temperature: 1, top_p: 0.75} => {1 => 4, 3 => 2, 4 => 3},
      {temperature: 1, top_k: 3, top_p: 0.75} => {1 => 4, 4 => 3},
      {temperature: 1, top_p: 1e-9} => {1 => 1},
      {temperature: 1e-300} => {1 => 1},
      {temperature: 1e300} => {0 => 1, 1 => 1, 3 => 1, 4 => 1},
      {temperature: 0, top_k: 3} => {1 => 1}
    }.each do |options, weights|
      it "draws in the proportions #{weights} for #{options}" do
        expect(shares(**options)).to shares_near(weights)
      end
    end

    it "repeats with a seed" do
      expect(model.generate([0], temperature: 1, seed: 7)).to eq(model.generate([0], temperature: 1, seed: 7))
    end

    it "differs without one" do
      expect(model.generate([0], temperature: 1)).not_to eq(model.generate([0], temperature: 1))
    end
  end

  describe "refuses" do
    {
      [] => /the prompt is empty/,
      [1, 16] => /the id 16, which is outside the model's vocabulary of 16/,
      [-1] => /the id -1, which is outside/,
      [[1, 2]] => /a flat list of Integers/,
      [1.5] => /a flat list of Integers/,
      [[1]] => /it holds an Array/,
      5 => /must be an Array of ids, not an Integer/,
      nil => /must be an Array of ids, not nil/,
      "text" => /must be an Array of ids, not a String/
    }.each do |ids, message|
      it "the prompt #{ids.inspect}" do
        expect { model.generate(ids) }.to refusal(message)
      end
    end

    it "a prompt that is a batch" do
      batch = TensorStreamRs::Tensor.new([[1, 2]])

      expect { model.generate(batch) }.to refusal(/must be a vector of ids, but has the shape \[1, 2\]/)
    end

    {
      max_tokens: [-1, 1.5, nil], temperature: [-1, Float::NAN, Float::INFINITY, "1"], top_k: [0, 2.5],
      top_p: [0, 1.1, Float::NAN], seed: [1.5], stop: [[16], ["</s>"], "</s>", 1.5]
    }.each do |option, values|
      values.each do |value|
        it "#{option}: #{value.inspect}" do
          expect { model.generate(prompt, option => value) }.to refusal(/\A#{option} (must|has)/)
        end
      end
    end

    [{}, {temperature: 1}, {temperature: 1, top_k: 2}, {temperature: 1, top_p: 0.5}].each do |options|
      [0, 50, 99].each do |position|
        it "logits with NaN at #{position}, for #{options}" do
          logits = Array.new(100) { |id| (id == position) ? Float::NAN : id / 10.0 }

          expect { constant_decoder(logits).generate([0], **options) }.to refusal(/logits include NaN/)
        end
      end
    end

    it "to draw from infinite logits" do
      overflowing = constant_decoder([0.0, Float::INFINITY])

      expect { overflowing.generate([0], temperature: 1) }.to refusal(/logits include Infinity/)
    end

    it "to go beyond the model's last position" do
      expect { model.generate(prompt, max_tokens: 30) }.to refusal(/25 tokens, which may be more than it has positions/)
    end

    it "a prompt beyond the model's last position" do
      expect { model.generate([1] * 25) }.to refusal(/failed on 25 tokens, which may be more than it has positions/)
    end

    it "inputs that do not suit each other, without blaming the positions" do
      inputs = {input_ids: ids_input}
      %i[states mask].each { |name| inputs[name] = TensorStream.placeholder(:float32, shape: [1, nil, nil]) }
      logits = inputs[:states] * inputs[:mask]
      given = {states: [[[1, 2, 3]]], mask: [[[1, 1]]]}

      expect { model_of(inputs, {logits:}).generate([0], inputs: given) }
        .to refusal(/failed on inputs: whose shapes may not suit each other or a batch of one: /)
    end

    it "a model that takes no ids" do
      x = TensorStream.placeholder(:float32, shape: [nil])

      expect { model_of({x:}, {logits: x * 2}).generate([0]) }.to refusal(/no decoder: it has no input named input_ids/)
    end

    it "an encoder" do
      ids = ids_input

      expect { model_of({input_ids: ids}, {states: ids * 2}).generate([0]) }.to refusal(/no output named logits/)
    end

    it "a classifier" do
      ids = ids_input

      expect { model_of({input_ids: ids}, {logits: ids * 2}).generate([0]) }.to refusal(/no decoder: its logits are/)
    end
  end
end
