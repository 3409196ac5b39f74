# frozen_string_literal: true

require "json"
require "pathname"

RSpec.describe "Tensor files" do
  include Graphs

  include_context "with files"

  def tensor(...) = TensorStreamRs::Tensor.new(...)

  def load_one(path) = TensorStreamRs::Tensor.load(path)

  def load_all(...) = TensorStreamRs.load_tensors(...)

  def stored(name) = fixture("tensors/#{name}")

  def refuse_file(path, cause)
    raise_error(TensorStreamRs::FormatError, a_string_including(path).and(matching(cause)))
  end

  def npy(header, data = "")
    "\x93NUMPY\1\0".b + [header.bytesize].pack("v") + header + data
  end

  def safetensors(header, data)
    json = JSON.generate(header)
    [json.bytesize].pack("Q<") + json + data
  end

  # What make_tensors.py stored: a cube, and a matrix of each type with that type's extremes.
  let(:cube) { tensor((0...24).to_a, shape: [2, 3, 4]) }
  let(:samples) do
    matrices = {"bool" => tensor([[true, false, true], [false, false, true]])}
    [8, 16, 32, 64].each do |bits|
      matrices["int#{bits}"] = tensor([[0, 1, 2], [3, -2**(bits - 1), 2**(bits - 1) - 1]], dtype: "int#{bits}")
      matrices["uint#{bits}"] = tensor([[0, 1, 2], [3, 0, 2**bits - 1]], dtype: "uint#{bits}")
    end
    {"float16" => 65504.0, "float32" => 3.4028234663852886e38, "float64" => Float::MAX}.each do |dtype, largest|
      matrices[dtype] = tensor([[0, 1.5, -2.25], [largest, Float::INFINITY, 2.0**-14]], dtype:)
    end
    matrices
  end

  describe "that NumPy and safetensors wrote" do
    %w[version1.npy version2.npy version3.npy version1.npy.gz fortran.npy].each do |name|
      it "reads #{name}" do
        expect(load_one(stored(name))).to eq(cube)
      end
    end

    %w[uint8.idx uint8.idx.gz int8.idx int16.idx int32.idx float32.idx float64.idx].each do |name|
      it "reads #{name}" do
        dtype = name.split(".").first

        expect(load_one(stored(name))).to eq(samples.fetch(dtype))
      end
    end

    %w[plain.npz compressed.npz big_endian.npz types.safetensors].each do |name|
      it "reads every type from #{name}" do
        expect(load_all(stored(name))).to eq(samples)
      end
    end

    it "reads NumPy's strings" do
      strings = load_all(stored("mixed.npz"), only: %w[names raw title]).transform_values(&:to_a)

      expect(strings).to eq("names" => [%w[chat é], ["", "a\0b😀"]], "raw" => ["\xff\0a".b, ""], "title" => "one")
      expect(load_one(stored("strings.npy")).to_a).to eq(["a"])
    end

    it "reads a scalar and an empty tensor" do
      expect(load_one(stored("scalar.npy"))).to eq(tensor(2.5, dtype: :float64))
      expect(load_one(stored("empty.npy"))).to eq(tensor(shape: [0, 3]))
    end

    it "reads those from safetensors too, with bfloat16 and any name" do
      expect(load_all(stored("corners.safetensors"))).to eq(
        "scalar" => tensor(7, dtype: :int64),
        "empty" => tensor(shape: [0, 3]),
        "bfloat16" => tensor([1.5, -3, 2.0**100]),
        "poids/é:0" => tensor([1], dtype: :uint8)
      )
    end

    {objects: /object arrays/, complex: /complex arrays/, structured: /structured arrays/}.each do |name, cause|
      it "refuses #{name}.npy" do
        path = stored("#{name}.npy")

        expect { load_one(path) }.to refuse_file(path, cause)
      end
    end

    %w[version1.npy scalar.npy empty.npy].each do |name|
      it "writes the bytes that NumPy did for #{name}" do
        load_one(stored(name)).save(scratch("copy.npy"))

        expect(File.binread(scratch("copy.npy"))).to eq(File.binread(stored(name)))
      end
    end
  end

  {npz: "objects", safetensors: "small", pt: "small"}.each do |ending, unsupported|
    describe "in .#{ending}, with one tensor of an unsupported type" do
      let(:path) { stored("mixed.#{ending}") }

      it "names that tensor, and suggests only:" do
        expect { load_all(path) }.to refuse_file(path, /not supported.*#{unsupported}.*only:/)
      end

      it "reads the tensors that only: names" do
        expect(load_all(path, only: [:weights])).to eq("weights" => samples["float32"])
        expect(load_all(path, only: "weights")).to eq("weights" => samples["float32"])
        expect(load_all(path, only: [])).to be_empty
      end

      it "refuses a name that the file lacks" do
        expect { load_all(path, only: %w[weights biases]) }.to raise_value_error(/no tensor named biases/)
      end
    end
  end

  it "goes by content, not by name" do
    gzipped_npy = Pathname(scratch("é.bin", File.binread(stored("version1.npy.gz"))))
    npz = scratch("a.safetensors", File.binread(stored("plain.npz")))

    expect(load_one(gzipped_npy)).to eq(cube)
    expect(load_all(npz)).to eq(samples)
  end

  it "reads the headers of other writers" do
    path = scratch("a", npy(%({"shape":(2L,),"fortran_order":False,"descr":"u1"}), "\1\2"))

    expect(load_one(path).to_a).to eq([1, 2])
  end

  %w[npz safetensors].each do |ending|
    describe "that it writes as .#{ending}" do
      let(:path) { scratch("weights.#{ending}") }

      it "reads back every type, with an Array, a view and an empty tensor" do
        empty = tensor(shape: [2, 0])
        others = {"a/é:0": [1, 2], view: tensor(1.5).broadcast_to([2]), none: empty}
        TensorStreamRs.save_tensors(path, samples.merge(others))

        expect(load_all(path))
          .to eq(samples.merge("a/é:0" => tensor([1, 2]), "view" => tensor([1.5, 1.5]), "none" => empty))
      end

      it "replaces a file with one of no tensors" do
        TensorStreamRs.save_tensors(path, samples)
        TensorStreamRs.save_tensors(path, {})

        expect(load_all(path)).to eq({})
      end
    end
  end

  describe "that are damaged" do
    let(:whole) { File.binread(stored("version1.npy")) }
    let(:gzipped) { File.binread(stored("version1.npy.gz")) }

    def expect_one_refused(bytes, cause)
      path = scratch("bad", bytes)
      expect { load_one(path) }.to refuse_file(path, cause)
    end

    def expect_all_refused(bytes, cause)
      path = scratch("bad", bytes)
      expect { load_all(path) }.to refuse_file(path, cause)
    end

    it "says what a file is, if it is no tensor" do
      expect_one_refused("", /empty/)
      expect_one_refused("hello, world", /neither .npy nor IDX/)
      expect_one_refused("version https://git-lfs.github.com/spec/v1\n", /Git LFS/)
    end

    it "points to load_tensors for an archive" do
      expect_one_refused(File.binread(stored("plain.npz")), /load_tensors/)
    end

    it "notices a byte too few or too many" do
      expect_one_refused(whole.chop, /cut short/)
      expect_one_refused(gzipped.chop, /cut short/)
      expect_one_refused("#{whole}x", /after the end/)
    end

    it "says what is wrong with a header" do
      expect_one_refused(whole.sub("\1", "\4"), /version 4.0/)
      expect_one_refused(whole.sub("False", "Maybe"), /True or False/)
      expect_one_refused("\0\0\x0a\0", /element type 0x0a/)
    end

    {"<U0" => /no width/, "<U1" => /not valid Unicode/, "<U#{2**62}" => /overflows/}.each do |descr, cause|
      it "refuses four bytes of 0xff as a string of type #{descr}" do
        expect_one_refused(npy("{'descr': '#{descr}', 'fortran_order': False, 'shape': (1,)}", "\xff".b * 4), cause)
      end
    end

    it "checks a gzip file's checksum" do
      gzipped.setbyte(-6, gzipped.getbyte(-6) ^ 1)

      expect_one_refused(gzipped, /checksum/)
    end

    it "checks an archive's checksums" do
      expect_all_refused(File.binread(stored("plain.npz")).sub("\xff\x7b".b, "\xfe\x7b".b), /checksum.*float16/)
    end

    entry = {dtype: "U8", shape: [2], data_offsets: [0, 2]}
    {
      "entries that overlap" => [{a: entry, b: entry}, /b starts at byte 0/],
      "a gap before an entry" => [{a: entry.merge(data_offsets: [1, 3])}, /a starts at byte 1/],
      "a shape of another size" => [{a: entry.merge(shape: [3])}, /does not fill/],
      "a negative length" => [{a: entry.merge(shape: [-2])}, /lacks a valid/],
      "an entry that is a number" => [{a: 1}, /lacks a valid/],
      "an unknown type" => [{a: entry.merge(dtype: "F8_E4M3")}, /F8_E4M3 is not supported/],
      "no entry for its data" => [{}, /after the end/],
      "metadata that are not strings" => [{__metadata__: {a: 1}}, /metadata/]
    }.each do |fault, (header, cause)|
      it "refuses a safetensors header with #{fault}" do
        expect_all_refused(safetensors(header, "ab"), cause)
      end
    end

    # The limit would raise LimitError if anything were allocated first.
    describe "allocates nothing for a size that the file cannot back" do
      before { TensorStreamRs.memory_limit = 10_000 }

      after { TensorStreamRs.memory_limit = nil }

      it "in .npy" do
        huge_shape = npy("{'descr': '<f8', 'fortran_order': False, 'shape': (100000000,)}")
        huge_header = "\x93NUMPY\2\0\xff\xff\xff\x7f"

        expect_one_refused(huge_shape, /cut short/)
        expect_one_refused(Zlib.gzip(huge_shape), /cut short/)
        expect_one_refused(huge_header, /cut short/)
      end

      it "in IDX" do
        expect_one_refused("\0\0\x08\3#{"\x7f" * 12}", /cut short|overflows/)
      end

      it "in safetensors" do
        huge_shape = safetensors({a: {dtype: "U8", shape: [10**8], data_offsets: [0, 10**8]}}, "")
        huge_header = "#{[10**7].pack("Q<")}{"

        expect_all_refused(huge_shape, /cut short/)
        expect_all_refused(huge_header, /cut short/)
      end
    end
  end

  it "refuses a path that is no file's" do
    expect { load_one(folder) }.to refuse_file(folder, /not a regular file/)
    expect { load_one(scratch("missing")) }.to raise_error(Errno::ENOENT, /missing/)
    expect { load_one(nil) }.to raise_value_error(/expected a path/)
  end

  describe "a write that fails" do
    let!(:path) { scratch("old.safetensors", "old") }

    def expect_only_the_old_file
      expect(Dir.children(folder)).to eq(["old.safetensors"])
      expect(File.read(path)).to eq("old")
    end

    {
      "strings" => {a: ["text"]},
      "ragged rows" => {a: [[1], 2]},
      "a name that is a number" => {1 => 1},
      "a name that is not UTF-8" => {"\xff" => 1},
      "one name twice" => {:a => 1, "a" => 2},
      "the format's own name for metadata" => {__metadata__: 1},
      "tensors with no names" => [1]
    }.each do |fault, tensors|
      it "leaves the old file and nothing else, for #{fault}" do
        expect { TensorStreamRs.save_tensors(path, tensors) }.to raise_error(TensorStream::ValueError)
        expect_only_the_old_file
      end
    end

    it "leaves the old file and nothing else, for one tensor of strings" do
      expect { tensor("text").save(path) }.to raise_error(TensorStream::ValueError)
      expect_only_the_old_file
    end

    it "leaves nothing for an unknown ending" do
      expect { TensorStreamRs.save_tensors(scratch("a.bin"), {}) }.to raise_value_error(/must end in/)
      expect_only_the_old_file
    end

    it "leaves a folder alone" do
      expect { cube.save(folder) }.to raise_value_error(/not a regular file/)
      expect_only_the_old_file
    end
  end

  describe "a write through a link", unless: Gem.win_platform? do
    let(:real) { scratch("real.npy", "old") }
    let(:link) { scratch("link.npy") }

    before do
      File.chmod(0o640, real)
      File.symlink(real, link)
    end

    it "does not disturb a reader" do
      File.open(real) do |reader|
        cube.save(link)

        expect(reader.read).to eq("old")
      end
    end

    it "replaces the real file, and keeps the link and the permissions" do
      cube.save(link)

      expect(load_one(real)).to eq(cube)
      expect(File.stat(real).mode & 0o777).to eq(0o640)
      expect(File.symlink?(link)).to be(true)
    end
  end
end
