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

    %w[extras.pt extras_legacy4.pt].each do |name|
      it "are found among a Counter, a set, bytes and other plain data in #{name}" do
        expect(load_tensors(fixture("tensors/#{name}")).transform_values(&:to_a)).to eq(
          "buffer" => [1, 2], "annotated" => [3, 4], "negated" => [-5, 6],
          "keys.0.5" => 1, "keys.2.b" => 2, "keys.c" => 3, "keys.?3" => 4
        )
      end
    end

    it "come out dense if they were sparse, and as floats if they were quantized" do
      expect(load_tensors(fixture("tensors/encoded.pt"))).to eq(load_tensors(fixture("tensors/decoded.npz")))
    end

    it "need no checksums" do
      expect(load_tensors(fixture("tensors/no_checksums.pt"))).to eq("cube" => cube)
    end

    it "can be picked from beside a type that we lack, in the old format too" do
      expect(load_tensors(fixture("tensors/complex_legacy.pt"), only: ["b"])).to eq("b" => tensor([1.0]))
    end

    describe "that hold a lone tensor" do
      it "are read by Tensor.load" do
        expect(TensorStreamRs::Tensor.load(fixture("tensors/lone.pt"))).to eq(cube)
        expect(TensorStreamRs::Tensor.load(fixture("tensors/lone_legacy.pt"))).to eq(tensor([1.5, -3, 2.0**100]))
      end

      it "are told from those that hold names" do
        expect { load_tensors(fixture("tensors/lone.pt")) }.to raise_format_error(/Tensor.load reads/)
        expect { TensorStreamRs::Tensor.load(fixture("tensors/types.pt")) }.to raise_format_error(/load_tensors reads/)
      end
    end

    describe "that Python 2 wrote" do
      # Its OrderedDict is called with a list of pairs. The one storage holds 1.5, 2.5 and 3.5.
      def file_of(pickled_tensor)
        preamble = File.binread(fixture("tensors/legacy.pt"), 15) + "N.N."
        state_dict = "ccollections\nOrderedDict\n](](U\x01w#{pickled_tensor}ee\x85R.".b
        storages = "]U\x010a.".b + [3, 1.5, 2.5, 3.5].pack("Q<e3")
        scratch("old.pth", preamble + state_dict + storages)
      end

      # The storage, the offset 0, the shape [2] and the strides [1].
      def view(part: "N") = "((U\x07storagectorch\nFloatStorage\nU\x010U\x03cpuK\x03#{part}tQK\x00K\x02\x85K\x01\x85t"

      def rebuilt(arguments) = "ctorch._utils\n_rebuild_tensor\n#{arguments}R"

      it "are read" do
        expect(load_tensors(file_of(rebuilt(view)))).to eq("w" => tensor([1.5, 2.5]))
      end

      it "start where their part of a storage does" do
        from_the_second = "(U\x011K\x01K\x02t"

        expect(load_tensors(file_of(rebuilt(view(part: from_the_second))))).to eq("w" => tensor([2.5, 3.5]))
      end

      it "may be a Parameter that is called with its data" do
        parameter = "ctorch.nn.parameter\nParameter\n#{rebuilt(view)}\x85R"

        expect(load_tensors(file_of(parameter))).to eq("w" => tensor([1.5, 2.5]))
      end

      it "may be an empty tensor that is then given its state" do
        expect(load_tensors(file_of("ctorch\nTensor\n)\x81#{view}b"))).to eq("w" => tensor([1.5, 2.5]))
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
