# frozen_string_literal: true

require "numo/narray"
require_relative "tiny_decoder"

# The right values are those of the same file's nodes as they are written, which is how `import_onnx` builds them.
RSpec.describe "a decoder's caches", numerics: :tensorflow do
  let(:decoder) { TinyDecoder.new }
  let(:model) { decoder.model }
  let(:past) { random_past(batch: 1, positions: 3) }

  def random_past(batch:, positions:)
    random = Random.new(positions)
    TinyDecoder::PASTS.to_h do |name|
      [name, TensorStreamRs::Tensor.new(shape: [batch, 2, positions, 2]) { random.rand(-16..16) / 8.0 }]
    end
  end

  def feeds(rows, past, start: 3)
    total = start + rows.first.size
    {
      "input_ids" => rows,
      "position_ids" => rows.map { (start...total).to_a },
      "attention_mask" => rows.map { [1] * total },
      **past
    }
  end

  def as_past(results) = TinyDecoder::PASTS.zip(results.values_at(*TinyDecoder::PRESENTS)).to_h

  def as_written(decoder, feeds, names = ["logits", *TinyDecoder::PRESENTS])
    nodes = TensorStreamRs.import_onnx(StringIO.new(decoder.bytes))
    fetches = names.to_h { |name| [name, nodes[name]] }
    TensorStream.session.run(fetches, feed_dict: feeds.transform_keys { |name| nodes[name] }, as: :tensor)
  end

  def expect_same(results, expected, atol: 1e-5)
    expect(results.transform_values(&:shape)).to eq(expected.transform_values(&:shape))
    expect(results.transform_values(&:dtype)).to eq(expected.transform_values(&:dtype))
    expect(expected.reject { |name, tensor| results[name].allclose?(tensor, atol:) }.keys).to be_empty
  end

  def expect_as_written(decoder, feeds, **tolerance)
    expect_same(decoder.model.predict(feeds, as: :tensor), as_written(decoder, feeds), **tolerance)
  end

  def steps(model, feeds) = TensorStreamRs.profile { model.predict(feeds, as: :tensor) }.rows.map(&:step)

  def kernels(model, feeds) = steps(model, feeds).map(&:kernel)

  it "keep the shapes that the file declares" do
    expect(model.inputs.last).to eq(name: "past_key_values.0.value", type: :float32, shape: ["batch", 2, "past", 2])
  end

  it "grow as each present is fed back" do
    caches = random_past(batch: 1, positions: 0)
    8.times do |start|
      given = feeds([[start + 2]], caches, start:)
      results = model.predict(given, as: :tensor)

      expect_same(results, as_written(decoder, given))
      caches = as_past(results)
    end
  end

  it "come with the strides and the offsets of their row-major bytes" do
    present = model.predict(feeds([[1]], past), as: :tensor)["present.0.key"]
    elements = present.to_binary.unpack("e*")

    expect(present.shape).to eq([1, 2, 4, 2])
    expect(present.strides).to eq([16, 8, 2, 1])
    expect(elements[present.offset(0, 1, 2, 1)]).to eq(present[0, 1, 2, 1])
  end

  it "share one plan, whatever their length" do
    profile = TensorStreamRs.profile do
      (3..8).reduce(past) { |caches, start| as_past(model.predict(feeds([[1]], caches, start:), as: :tensor)) }
    end

    expect(profile.rows.select { |row| row.step.kernel == "cached_attention" }.map(&:calls)).to eq([6])
  end

  it "leave a past as it was, so that two beams may share it" do
    shared = as_past(model.predict(feeds([[1]], past), as: :tensor))
    before = shared.transform_values(&:to_a)
    beams = [7, 9].map { |id| model.predict(feeds([[id]], shared, start: 4), as: :tensor) }

    expect(shared.transform_values(&:to_a)).to eq(before)
    expect_same(beams[0], as_written(decoder, feeds([[7]], before, start: 4)))
    expect_same(beams[1], as_written(decoder, feeds([[9]], before, start: 4)))
  end

  it "leave a past as it was when its present is changed" do
    shared = as_past(model.predict(feeds([[1]], past), as: :tensor))
    present = model.predict(feeds([[7]], shared, start: 4), as: :tensor)["present.0.key"]

    expect { present[0, 1, 2, 0] = 99.0 }.not_to change { shared["past_key_values.0.key"].to_a }
    expect(present.to_a.dig(0, 1, 2, 0)).to eq(99.0)
  end

  it "take a batch whose rows were reordered" do
    grown = as_past(model.predict(feeds([[1], [2]], random_past(batch: 2, positions: 3)), as: :tensor))
    reordered = grown.transform_values { |cache| cache[[1, 1, 0]] }

    expect(reordered.values.first.to_a).to eq(grown.values.first.to_a.values_at(1, 1, 0))
    expect_as_written(decoder, feeds([[3, 4], [5, 6], [7, 8]], reordered, start: 4))
  end

  it "take a padded batch, in which a query sees no key" do
    given = feeds([[0, 1, 2], [3, 4, 5]], random_past(batch: 2, positions: 0), start: 0)

    expect_as_written(decoder, given.merge("attention_mask" => [[0, 1, 1], [1, 1, 1]]))
  end

  it "come and go as Arrays" do
    results = model.predict(feeds([[1, 2]], past.transform_values(&:to_a)))

    expect(results).to eq(model.predict(feeds([[1, 2]], past), as: :tensor).transform_values(&:to_a))
  end

  it "come and go as Numo arrays" do
    results = model.predict(feeds([[1, 2]], past.transform_values(&:to_numo)), as: :numo)

    expect(results.transform_values(&:to_a)).to eq(model.predict(feeds([[1, 2]], past)))
  end

  it "may start as empty Arrays" do
    empty = TinyDecoder::PASTS.to_h { |name| [name, [[[], []]]] }

    expect(model.predict(feeds([[1]], empty, start: 0)))
      .to eq(model.predict(feeds([[1]], random_past(batch: 1, positions: 0), start: 0)))
  end

  it "are refused in another shape, which the error gives in the file's order" do
    wrong = past.merge("past_key_values.0.key" => TensorStreamRs::Tensor.new(shape: [1, 5, 3, 2]))

    expect { model.predict(feeds([[1]], wrong)) }
      .to raise_error(TensorStream::ValueError, /past_key_values.0.key must have shape .*, not \[1, 5, 3, 2\]/)
  end

  it "are named if their lengths disagree" do
    wrong = past.merge(random_past(batch: 1, positions: 2).slice("past_key_values.0.value"))

    expect { model.predict(feeds([[1]], wrong)) }
      .to raise_error(/past_key_values.0.value has the shape \[1, 2, 2, 2\], and past_key_values.0.key has \[1, 2, 3, 2\]/)
  end

  it "leave every inner value to be asked for" do
    names = %w[past_key_values.0.key all_k copied_k repeated_v scaled_k scores weights attended]
    given = feeds([[1, 2]], past)

    expect_same(model.predict(given, output_names: names, as: :tensor), as_written(decoder, given, names))
  end

  describe "under attention" do
    let(:given) { feeds([[1, 2]], past) }

    recognised = {
      "as Optimum writes it" => {},
      "with no guard against NaN" => {"guarded" => ["Identity", ["weights"]]},
      "with a mask of the lowest float" => {"bias" => ["Where", %w[visible 0.0 lowest]]},
      "with a Where on the scores" => {"masked" => ["Where", %w[visible scores lowest]]},
      "with no mask" => {"masked" => ["Identity", ["scores"]]},
      "with its scores divided" => {"divided" => ["Div", %w[scores 0.5]], "masked" => ["Add", %w[bias divided]]},
      "with a FusedMatMul" => {"scores" => ["com.microsoft.FusedMatMul", %w[q repeated_k], {alpha: 0.3, transB: 1}]},
      "with a negative scale" => {"minus" => ["Neg", ["0.5"]], "scaled_k" => ["Mul", %w[minus turned_k]]},
      "with one head of queries for all" => {"scaled_q" => ["Slice", ["q", "[0]", "[1]", "[1]"]]},
      "with a mask that is longer than the keys" => {
        "shorter" => ["And", %w[earlier unpadded]], "whole_mask" => ["Concat", %w[shorter shorter], {axis: 3}]
      },
      "with one flag for all keys" => {"whole_mask" => ["LessOrEqual", %w[1 query_places]]},
      "with a mask that is cut from its second key" => {
        "twice" => ["Concat", %w[whole_mask whole_mask], {axis: 3}],
        "last" => ["Add", ["key_count", "[1]"]],
        "visible" => ["Slice", ["twice", "[1]", "last", "[3]"]]
      }
    }
    recognised.each do |description, changes|
      it "are read in place #{description}" do
        changed = TinyDecoder.new(changes:)

        expect(kernels(changed.model, given)).to include("cache_append", "cached_attention")
        expect_as_written(changed, given)
      end
    end

    near_misses = {
      "heads that repeat in turn" => {"spaced_k" => ["Unsqueeze", ["all_k", "[1]"]]},
      "a repeat that is reshaped otherwise" => {
        "by_query_v" => ["Concat", ["batch_v", "length_v", "[4]", "[2]"], {axis: 0}],
        "misread_v" => ["Reshape", %w[copied_v by_query_v]],
        "repeated_v" => ["Transpose", ["misread_v"], {perm: [0, 2, 1, 3]}]
      },
      "a softmax over the heads" => {"weights" => ["Softmax", ["scores"], {axis: 1}]},
      "a Where that leaves scores visible" => {"masked" => ["Where", %w[visible scores 0.5]]},
      "a scale after the mask" => {"added" => ["Add", %w[scores bias]], "masked" => ["Mul", %w[added 0.5]]},
      "a guard that gives another number" => {"guarded" => ["Where", %w[unseen 0.5 weights]]},
      "scaled values" => {"half_v" => ["Mul", %w[repeated_v 0.5]], "attended" => ["MatMul", %w[guarded half_v]]},
      "no softmax" => {"attended" => ["MatMul", %w[scores repeated_v]]},
      "new keys that come first" => {"all_k" => ["Concat", %w[k past_k], {axis: 2}]}
    }
    near_misses.each do |description, changes|
      it "are read as the file says with #{description}" do
        changed = TinyDecoder.new(changes:)

        expect(kernels(changed.model, given)).not_to include("cached_attention")
        expect_as_written(changed, given, atol: 1e-4)
      end
    end

    it "give NaN for a query that sees no key, if the file has no guard" do
      unguarded = TinyDecoder.new(changes: {"guarded" => ["Identity", ["weights"]]}).model

      expect(unguarded.predict(given.merge("attention_mask" => [[0] * 5]))["logits"].flatten).to all(be_nan)
    end

    it "are not repeated for the length that the mask is cut to" do
      names = steps(model, given).map { |step| step.node.name }

      expect(names.grep(/copied_|repeated_[kv]|visible/)).to be_empty
    end

    {
      "that appends to them" => {
        "all_k" => nil, "all_v" => nil, "attended" => nil,
        %w[attended all_k all_v] => ["Attention", ["q", "k", "v", "", "past_k", "past_v"], {is_causal: 1}]
      },
      "after a Concat" => {"attended" => ["Attention", %w[q all_k all_v whole_mask]]},
      "that is causal from the first key" => {"attended" => ["Attention", %w[q all_k all_v], {is_causal: 1}]}
    }.each do |description, changes|
      {float32: 1e-5, float16: 0.02}.each do |inside, atol|
        it "are read in place by an Attention op of #{inside} #{description}" do
          changed = TinyDecoder.new(changes:, inside:, opset: 23)

          expect(kernels(changed.model, given)).to include("cache_append", "cached_attention")
          expect_as_written(changed, given, atol:)
        end
      end
    end
  end

  types = [%i[float32 float32], %i[float16 float32], %i[float16 float16]]
  %i[cached merged].product(types) do |form, (inside, outside)|
    describe "of #{outside}, in a #{form} decoder of #{inside}," do
      let(:decoder) { TinyDecoder.new(inside:, outside:, form:) }
      let(:atol) { (inside == :float16) ? 0.02 : 1e-5 }
      let(:given) do
        branch = (form == :merged) ? {"use_cache_branch" => [true]} : {}
        feeds([[1]], random_past(batch: 1, positions: 11).transform_values { |cache| cache.cast(outside) }, start: 11)
          .merge(branch)
      end

      it "give the file's results" do
        expect_as_written(decoder, given, atol:)
      end

      it "are neither cast nor transposed" do
        readers = steps(model, given).select { |step| step.node.inputs.any? { |input| cache?(input) } }

        expect(readers.map(&:kernel).uniq).to contain_exactly("cache_append", "cached_attention")
      end

      def cache?(node)
        node && %i[placeholder cache_append cond].include?(node.op.operation) && node.shape.shape.size == 4
      end

      if form == :merged
        it "start in the other branch" do
          first = feeds([[1, 2]], random_past(batch: 1, positions: 0), start: 0).merge("use_cache_branch" => [false])

          expect_as_written(decoder, first, atol:)
        end
      end
    end
  end
end
