# frozen_string_literal: true

require "json"

RSpec.describe "Weights from other frameworks" do
  include Graphs

  include_context "with files"

  def tensor(...) = TensorStreamRs::Tensor.new(...)

  def load_tensors(...) = TensorStreamRs.load_tensors(...)

  def raise_format_error(cause) = raise_error(TensorStreamRs::FormatError, cause)

  let(:cube) { tensor((0...24).to_a, shape: [2, 3, 4]) }

  describe "in PyTorch's files" do
    it "have every type" do
      expect(load_tensors(fixture("tensors/types.pt"))).to eq(load_tensors(fixture("tensors/plain.npz")))
    end

    %w[checkpoint.pt protocol4.pt legacy.pt].each do |name|
      it "are named by their paths in #{name}, in order, whatever their strides" do
        expected = {
          "model.weight" => tensor([1.0, 1.0]),
          "model.bias" => tensor([0.0, 0.0]),
          "model.running_mean" => tensor([0.0, 0.0]),
          "model.running_var" => tensor([1.0, 1.0]),
          "model.num_batches_tracked" => tensor(0, dtype: :int64),
          "views.0" => cube,
          "views.1" => cube.transpose(2, 0, 1),
          "views.2" => tensor([[13, 14, 15], [21, 22, 23]]),
          "views.3" => tensor([[0, 1, 2, 3]] * 2),
          "views.4" => tensor(shape: [2, 0, 4], dtype: :int32),
          "parameter" => tensor([1.5, -3, 2.0**100])
        }
        tensors = load_tensors(fixture("tensors/#{name}"))

        expect(tensors).to eq(expected)
        expect(tensors.keys).to eq(expected.keys)
      end
    end

    it "are refused with anything that is not on the allow-list" do
      expect { load_tensors(fixture("tensors/module.pt")) }
        .to raise_format_error(/torch.nn.modules.activation.ReLU.*state_dict/)
      expect { load_tensors(fixture("tensors/complex.pt")) }.to raise_format_error(/ComplexFloatStorage/)
    end

    it "are refused if a list contains itself" do
      preamble = File.binread(fixture("tensors/legacy.pt"), 15) + "N.N."
      pickled_loop = "]q\0h\0a."
      no_storages = "]."
      path = scratch("loop.pt", preamble + pickled_loop + no_storages)

      expect { load_tensors(path) }.to raise_error(TensorStreamRs::LimitError, /nested/)
    end
  end

  describe "in shards" do
    def index_of(weight_map) = scratch("model.safetensors.index.json", JSON.generate(weight_map:))

    before do
      TensorStreamRs.save_tensors(scratch("one.safetensors"), {a: [1], b: [2]})
      TensorStreamRs.save_tensors(scratch("two.safetensors"), {c: [3]})
    end

    it "are read through their index" do
      tensors = load_tensors(index_of(a: "one.safetensors", c: "two.safetensors", b: "one.safetensors"))

      expect(tensors.transform_values(&:to_a)).to eq("a" => [1], "b" => [2], "c" => [3])
    end

    it "must be where the index says" do
      expect { load_tensors(index_of(c: "one.safetensors")) }.to raise_format_error(/one.safetensors lacks c/)
      expect { load_tensors(index_of(c: "three.safetensors")) }.to raise_error(Errno::ENOENT, /three/)
    end

    it "need no shard that only: leaves out" do
      index = index_of(c: "two.safetensors", absent: "missing.safetensors")

      expect(load_tensors(index, only: ["c"]).keys).to eq(["c"])
    end

    it "must be inside the index's folder" do
      File.symlink(fixture("tensors/types.safetensors"), scratch("link"))

      ["../two.safetensors", scratch("two.safetensors"), "link"].each do |shard|
        expect { load_tensors(index_of(c: shard)) }.to raise_format_error(/outside its folder/)
      end
    end

    it "are refused if the JSON file is no index" do
      expect { load_tensors(scratch("config.json", "{}")) }.to raise_format_error(/no weight_map/)
      expect { load_tensors(scratch("config.json", "{")) }.to raise_format_error(/not JSON/)
    end
  end

  describe "change their layout with transpose, which" do
    it "takes axes, or an Array of them" do
      expect(cube.transpose(2, 0, 1)[3].to_a).to eq([[3, 7, 11], [15, 19, 23]])
      expect(cube.transpose([0, -1, 1]).to_a).to eq(cube.to_a.map(&:transpose))
    end

    it "reverses the axes by default" do
      expect(cube.transpose.to_a).to eq(cube.to_a.transpose.map(&:transpose).transpose)
    end

    it "takes a view of strings, a scalar or an empty tensor" do
      expect(tensor([%w[a b]]).broadcast_to([2, 2]).transpose.to_a).to eq([%w[a a], %w[b b]])
      expect(tensor(1).transpose.to_a).to eq(1)
      expect(tensor(shape: [0, 2]).transpose.shape).to eq([2, 0])
    end

    it "refuses an axis that is listed twice" do
      expect { cube.transpose(0, 1, 1) }.to raise_value_error(/each of the 3 axes once/)
    end
  end

  describe "with metadata" do
    it "are saved as safetensors" do
      TensorStreamRs.save_tensors(scratch("a.safetensors"), {a: [1]}, metadata: {format: "pt"})

      expect(File.binread(scratch("a.safetensors"))).to include(%("__metadata__":{"format":"pt"}))
    end

    it "are refused as .npz" do
      expect { TensorStreamRs.save_tensors(scratch("a.npz"), {a: [1]}, metadata: {a: "b"}) }
        .to raise_value_error(/no metadata/)
    end

    it "are refused unless those are Strings" do
      expect { TensorStreamRs.save_tensors(scratch("a.safetensors"), {}, metadata: {a: 1}) }
        .to raise_value_error(/Strings/)
    end
  end

  it "are saved from keywords, one of which may be named metadata" do
    TensorStreamRs.save_tensors(scratch("a.npz"), a: [1], metadata: [2])

    expect(load_tensors(scratch("a.npz")).keys).to eq(%w[a metadata])
  end
end
