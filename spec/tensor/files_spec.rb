# frozen_string_literal: true

require "json"
require "pathname"

RSpec.describe "Tensor files" do
  include_context "with files"

  def tensor(...) = TensorStreamRs::Tensor.new(...)

  def load_one(path) = TensorStreamRs::Tensor.load(path)

  def damaged(path, cause) = raise_error(TensorStreamRs::FormatError, a_string_including(path).and(matching(cause)))

  def npy(header, data = "") = "\x93NUMPY\1\0".b + [header.bytesize].pack("v") + header + data

  def safetensors(header, data) = JSON.generate(header).then { |json| [json.bytesize].pack("Q<") + json + data }

  let(:cube) { tensor((0...24).to_a, shape: [2, 3, 4]) }
  let(:samples) do
    integers = [8, 16, 32, 64].flat_map { |bits| [["int#{bits}", [-2**(bits - 1), 2**(bits - 1) - 1]], ["uint#{bits}", [0, 2**bits - 1]]] }
    floats = {"float16" => 65504.0, "float32" => 3.4028234663852886e38, "float64" => Float::MAX}
    integers.to_h { |dtype, extremes| [dtype, tensor([[0, 1, 2], [3, *extremes]], dtype:)] }
      .merge(floats.to_h { |dtype, most| [dtype, tensor([[0, 1.5, -2.25], [most, Float::INFINITY, 2.0**-14]], dtype:)] })
      .merge("bool" => tensor([[true, false, true], [false, false, true]]))
  end

  describe "that NumPy and safetensors wrote" do
    %w[version1.npy version2.npy version3.npy version1.npy.gz fortran.npy].each do |name|
      it("reads #{name}") { expect(load_one(fixture("tensors/#{name}"))).to eq(cube) }
    end

    %w[uint8.idx uint8.idx.gz int8.idx int16.idx int32.idx float32.idx float64.idx].each do |name|
      it("reads #{name}") { expect(load_one(fixture("tensors/#{name}"))).to eq(samples.fetch(name[/\w+/])) }
    end

    it "reads NumPy's strings" do
      strings = TensorStreamRs.load_tensors(fixture("tensors/mixed.npz"), only: %w[names raw title]).transform_values(&:to_a)
      expect(strings).to eq("names" => [%w[chat é], ["", "a\0b😀"]], "raw" => ["\xff\0a".b, ""], "title" => "one")
      expect(load_one(fixture("tensors/strings.npy")).to_a).to eq(["a"])
      {"<U0" => /no width/, "<U1" => /not valid Unicode/, "<U#{2**62}" => /./}.each do |descr, cause|
        path = scratch("a.npy", npy("{'descr': '#{descr}', 'fortran_order': False, 'shape': (1,)}", "\xff".b * 4))
        expect { load_one(path) }.to damaged(path, cause)
      end
    end

    {npz: "objects", safetensors: "small", pt: "small"}.each do |ending, unsupported|
      it "reads the rest of a .#{ending} file with one tensor of an unsupported type" do
        path = fixture("tensors/mixed.#{ending}")
        expect { TensorStreamRs.load_tensors(path) }.to damaged(path, /not supported.*#{unsupported}.*only:/)
        expect([[:weights], "weights"].map { |only| TensorStreamRs.load_tensors(path, only:) }).to all(eq("weights" => samples["float32"]))
        expect(TensorStreamRs.load_tensors(path, only: [])).to be_empty
        expect { TensorStreamRs.load_tensors(path, only: %w[weights biases]) }.to raise_error(TensorStream::ValueError, /no tensor named biases/)
      end
    end

    %w[plain.npz compressed.npz big_endian.npz types.safetensors].each do |name|
      it("reads every type from #{name}") { expect(TensorStreamRs.load_tensors(fixture("tensors/#{name}"))).to eq(samples) }
    end

    it "reads scalars, empty tensors, bfloat16 and any name" do
      expect(%w[scalar empty].map { |name| load_one(fixture("tensors/#{name}.npy")) }).to eq([tensor(2.5, dtype: :float64), tensor(shape: [0, 3])])
      expect(TensorStreamRs.load_tensors(fixture("tensors/corners.safetensors"))).to eq(
        "bfloat16" => tensor([1.5, -3, 2.0**100]), "scalar" => tensor(7, dtype: :int64), "empty" => tensor(shape: [0, 3]),
        "poids/é:0" => tensor([1], dtype: :uint8)
      )
    end

    {objects: /object arrays/, complex: /complex arrays/, structured: /structured arrays/}.each do |name, cause|
      it "refuses #{name}.npy" do
        path = fixture("tensors/#{name}.npy")
        expect { load_one(path) }.to damaged(path, cause)
      end
    end

    it "writes the bytes that NumPy does" do
      %w[version1 scalar empty].map { |name| fixture("tensors/#{name}.npy") }.each do |path|
        load_one(path).save(scratch("copy.npy"))
        expect(File.binread(scratch("copy.npy"))).to eq(File.binread(path))
      end
    end
  end

  it "goes by content, not by name" do
    expect(load_one(Pathname(scratch("é.bin", File.binread(fixture("tensors/version1.npy.gz")))))).to eq(cube)
    expect(TensorStreamRs.load_tensors(scratch("a.safetensors", File.binread(fixture("tensors/plain.npz"))))).to eq(samples)
  end

  it "reads the headers of other writers" do
    expect(load_one(scratch("a", npy(%({"shape":(2L,),"fortran_order":False,"descr":"u1"}), "\1\2"))).to_a).to eq([1, 2])
  end

  %w[npz safetensors].each do |ending|
    it "writes .#{ending} that it reads back" do
      path = scratch("weights.#{ending}")
      TensorStreamRs.save_tensors(path, samples.merge(:"a/é:0" => [1, 2], "view" => tensor(1.5).broadcast_to([2]), "none" => tensor(shape: [2, 0])))
      expect(TensorStreamRs.load_tensors(path)).to eq(samples.merge("a/é:0" => tensor([1, 2]), "view" => tensor([1.5, 1.5]), "none" => tensor(shape: [2, 0])))
      TensorStreamRs.save_tensors(path, {})
      expect(TensorStreamRs.load_tensors(path)).to eq({})
    end
  end

  describe "that are damaged" do
    it "names the file and the cause" do
      whole = File.binread(fixture("tensors/version1.npy"))
      zipped = File.binread(fixture("tensors/version1.npy.gz"))
      {
        "" => /empty/, "hello, world" => /neither .npy nor IDX/, whole.chop => /cut short/, "#{whole}x" => /after the end/,
        whole.sub("\1", "\4") => /version 4.0/, whole.sub("False", "Maybe") => /True or False/, zipped.chop => /cut short/,
        zipped.dup.tap { |bytes| bytes.setbyte(-6, bytes.getbyte(-6) ^ 1) } => /checksum/, "\0\0\x0a\0" => /element type 0x0a/,
        File.binread(fixture("tensors/plain.npz")) => /load_tensors/, "version https://git-lfs.github.com/spec/v1\n" => /Git LFS/
      }.each { |bytes, cause| expect { load_one(scratch("bad", bytes)) }.to damaged(scratch("bad"), cause) }
      expect { load_one(folder) }.to damaged(folder, /not a regular file/)
      expect { load_one(scratch("missing")) }.to raise_error(Errno::ENOENT, /missing/)
      expect { load_one(nil) }.to raise_error(TensorStream::ValueError, /expected a path/)
    end

    it "checks a safetensors header against itself and the file" do
      entry = {dtype: "U8", shape: [2], data_offsets: [0, 2]}
      {
        {a: entry, b: entry} => /b starts at byte 0/, {a: entry.merge(data_offsets: [1, 3])} => /a starts at byte 1/,
        {a: entry.merge(shape: [3])} => /does not fill/, {a: entry.merge(shape: [-2])} => /lacks a valid/, {a: 1} => /lacks a valid/,
        {a: entry.merge(dtype: "F8_E4M3")} => /F8_E4M3 is not supported/, {} => /after the end/, {__metadata__: {a: 1}} => /metadata/
      }.each { |header, cause| expect { TensorStreamRs.load_tensors(scratch("bad", safetensors(header, "ab"))) }.to damaged(scratch("bad"), cause) }
    end

    it "checks an archive's checksums" do
      path = scratch("bad.npz", File.binread(fixture("tensors/plain.npz")).sub("\xff\x7b".b, "\xfe\x7b".b))
      expect { TensorStreamRs.load_tensors(path) }.to damaged(path, /checksum.*float16/)
    end

    # The limit would raise LimitError if anything were allocated first.
    it "allocates nothing for a size that the file cannot back" do
      TensorStreamRs.memory_limit = 10_000
      claim = npy("{'descr': '<f8', 'fortran_order': False, 'shape': (100000000,)}")
      [claim, Zlib.gzip(claim), "\0\0\x08\3#{"\x7f" * 12}", "\x93NUMPY\2\0\xff\xff\xff\x7f"].each do |bytes|
        expect { load_one(scratch("big", bytes)) }.to damaged(scratch("big"), /cut short|overflows/)
      end
      [safetensors({a: {dtype: "U8", shape: [10**8], data_offsets: [0, 10**8]}}, ""), "#{[10**7].pack("Q<")}{"].each do |bytes|
        expect { TensorStreamRs.load_tensors(scratch("big", bytes)) }.to damaged(scratch("big"), /cut short/)
      end
    ensure
      TensorStreamRs.memory_limit = nil
    end
  end

  describe "a write" do
    it "leaves the old file and nothing else when it fails" do
      path = scratch("old.safetensors", "old")
      [{a: ["text"]}, {a: [[1], 2]}, {1 => 1}, {"\xff" => 1}, {:a => 1, "a" => 2}, {__metadata__: 1}, [1]].each do |tensors|
        expect { TensorStreamRs.save_tensors(path, tensors) }.to raise_error(TensorStream::ValueError)
      end
      expect { tensor("text").save(path) }.to raise_error(TensorStream::ValueError)
      expect { TensorStreamRs.save_tensors(scratch("a.bin"), {}) }.to raise_error(TensorStream::ValueError, /must end in/)
      expect { cube.save(folder) }.to raise_error(TensorStream::ValueError, /not a regular file/)
      expect([Dir.children(folder), File.read(path)]).to eq([["old.safetensors"], "old"])
    end

    it "does not disturb a reader, and keeps a link and the permissions", unless: Gem.win_platform? do
      File.chmod(0o640, path = scratch("real.npy", "old"))
      File.symlink(path, scratch("link.npy"))
      expect(File.open(path) { |reader| cube.save(scratch("link.npy")).then { reader.read } }).to eq("old")
      expect([load_one(path), File.stat(path).mode & 0o777, File.symlink?(scratch("link.npy"))]).to eq([cube, 0o640, true])
    end
  end
end
