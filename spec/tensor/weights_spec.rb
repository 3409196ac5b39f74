# frozen_string_literal: true

require "json"

RSpec.describe "Weights from other frameworks" do
  include_context "with files"

  def tensor(...) = TensorStreamRs::Tensor.new(...)

  def load_tensors(path) = TensorStreamRs.load_tensors(path)

  def refusal(cause) = raise_error(TensorStreamRs::FormatError, cause)

  let(:cube) { tensor((0...24).to_a, shape: [2, 3, 4]) }

  describe "in PyTorch's files" do
    it "have every type" do
      expect(load_tensors(fixture("tensors/types.pt"))).to eq(load_tensors(fixture("tensors/plain.npz")))
    end

    %w[checkpoint protocol4 legacy].each do |name|
      it "are named by their paths in #{name}.pt, whatever their strides" do
        expect(load_tensors(fixture("tensors/#{name}.pt")).to_a).to eq({
          "model.weight" => tensor([1.0, 1.0]), "model.bias" => tensor([0.0, 0.0]), "model.running_mean" => tensor([0.0, 0.0]),
          "model.running_var" => tensor([1.0, 1.0]), "model.num_batches_tracked" => tensor(0, dtype: :int64),
          "views.0" => cube, "views.1" => cube.transpose(2, 0, 1), "views.2" => tensor([[13, 14, 15], [21, 22, 23]]),
          "views.3" => tensor([[0, 1, 2, 3]] * 2), "views.4" => tensor(shape: [2, 0, 4], dtype: :int32),
          "parameter" => tensor([1.5, -3, 2.0**100])
        }.to_a)
      end
    end

    it "are refused with anything that is not on the allow-list" do
      expect { load_tensors(fixture("tensors/module.pt")) }.to refusal(/torch.nn.modules.activation.ReLU.*state_dict/)
      expect { load_tensors(fixture("tensors/complex.pt")) }.to refusal(/ComplexFloatStorage/)
    end

    it "are refused if a list contains itself" do
      preamble = File.binread(fixture("tensors/legacy.pt"), 15) + "N.N."
      expect { load_tensors(scratch("loop.pt", preamble + "]q\0h\0a.].")) }.to raise_error(TensorStreamRs::LimitError, /nested/)
    end
  end

  describe "in shards" do
    def index(map) = scratch("model.safetensors.index.json", JSON.generate(weight_map: map))

    before do
      TensorStreamRs.save_tensors(scratch("one.safetensors"), {a: [1], b: [2]})
      TensorStreamRs.save_tensors(scratch("two.safetensors"), {c: [3]})
    end

    it "are read through their index" do
      tensors = load_tensors(index(a: "one.safetensors", c: "two.safetensors", b: "one.safetensors"))
      expect(tensors.transform_values(&:to_a)).to eq("a" => [1], "b" => [2], "c" => [3])
    end

    it "must all be there, inside the index's folder" do
      expect { load_tensors(index(c: "one.safetensors")) }.to refusal(/one.safetensors lacks c/)
      expect { load_tensors(index(c: "three.safetensors")) }.to raise_error(Errno::ENOENT, /three/)
      File.symlink(fixture("tensors/types.safetensors"), scratch("link"))
      ["../two.safetensors", scratch("two.safetensors"), "link"].each do |shard|
        expect { load_tensors(index(c: shard)) }.to refusal(/outside its folder/)
      end
      expect(TensorStreamRs.load_tensors(index(c: "two.safetensors", absent: "missing.safetensors"), only: ["c"]).keys).to eq(["c"])
      expect { load_tensors(scratch("config.json", "{}")) }.to refusal(/no weight_map/)
      expect { load_tensors(scratch("config.json", "{")) }.to refusal(/not JSON/)
    end
  end

  it "change their layout with transpose" do
    expect(cube.transpose(2, 0, 1)[3].to_a).to eq([[3, 7, 11], [15, 19, 23]])
    expect(cube.transpose.to_a).to eq(cube.to_a.transpose.map(&:transpose).transpose)
    expect(cube.transpose([0, -1, 1]).to_a).to eq(cube.to_a.map(&:transpose))
    expect(tensor([%w[a b]]).broadcast_to([2, 2]).transpose.to_a).to eq([%w[a a], %w[b b]])
    expect([tensor(1).transpose.to_a, tensor(shape: [0, 2]).transpose.shape]).to eq([1, [2, 0]])
    expect { cube.transpose(0, 1, 1) }.to raise_error(TensorStream::ValueError, /each of the 3 axes once/)
  end

  it "are saved with metadata" do
    TensorStreamRs.save_tensors(scratch("a.safetensors"), {a: [1]}, metadata: {format: "pt"})
    expect(File.binread(scratch("a.safetensors"))).to include(%("__metadata__":{"format":"pt"}))
    expect { TensorStreamRs.save_tensors(scratch("a.npz"), {a: [1]}, metadata: {a: "b"}) }.to raise_error(TensorStream::ValueError, /no metadata/)
    expect { TensorStreamRs.save_tensors(scratch("a.safetensors"), {}, metadata: {a: 1}) }.to raise_error(TensorStream::ValueError, /Strings/)
  end

  it "are saved from keywords, one of which may be metadata" do
    TensorStreamRs.save_tensors(scratch("a.npz"), a: [1], metadata: [2])
    expect(load_tensors(scratch("a.npz")).keys).to eq(%w[a metadata])
  end
end
