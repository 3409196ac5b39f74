# frozen_string_literal: true

require "digest"
require "json"

# A snapshot links to its repository's blobs. A large one of those links on to the store that all repositories share.
RSpec.describe "files in Hugging Face's cache" do
  include_context "with files"

  let(:repository) { scratch("hub/models--me--model") }
  let(:marker) { scratch("hub/blobs/.huggingface-shared-blobs") }

  before { put(marker, "1\n") }

  def put(path, bytes)
    FileUtils.mkdir_p(File.dirname(path))
    File.binwrite(path, bytes)
  end

  def link(path, target)
    FileUtils.mkdir_p(File.dirname(path))
    File.symlink(target, path)
    path
  end

  # @return [String] its path in the snapshot
  def cache(name, bytes, shared:)
    digest = Digest::SHA256.hexdigest(bytes)
    if shared
      put(scratch("hub/blobs/#{digest[0, 2]}/#{digest}"), bytes)
      link("#{repository}/blobs/#{digest}", "../../blobs/#{digest[0, 2]}/#{digest}")
    else
      put("#{repository}/blobs/#{digest}", bytes)
    end
    link("#{repository}/snapshots/commit/#{name}", "../../blobs/#{digest}")
  end

  def cached_index(shard) = cache("model.index.json", JSON.generate(weight_map: {float32: shard}), shared: false)

  def fixture_bytes(name) = File.binread(fixture(name))

  [true, false].each do |shared|
    it "give a shared model its external data from #{shared ? "the shared store" : "its repository"}" do
      cache("external.data", fixture_bytes("models/external.data"), shared:)
      model = TensorStreamRs::Model.load(cache("model.onnx", fixture_bytes("models/external.onnx"), shared: true))
      recorded = TensorStreamRs.load_tensors(fixture("models/external.npz"))

      expect(model.predict(recorded.slice("x"), as: :tensor)["y"]).to be_allclose(recorded["y"], rtol: 1e-4, atol: 1e-5)
    end
  end

  it "give an index its shards" do
    cache("shard", fixture_bytes("tensors/types.safetensors"), shared: true)

    expect(TensorStreamRs.load_tensors(cached_index("shard")).keys).to eq(["float32"])
  end

  it "cannot lead out of the cache" do
    link("#{repository}/blobs/escape", fixture("tensors/types.safetensors"))
    link("#{repository}/snapshots/commit/shard", "../../blobs/escape")

    expect { TensorStreamRs.load_tensors(cached_index("shard")) }
      .to raise_error(TensorStreamRs::FormatError, /outside its folder/)
  end

  it "cannot lead into a folder that is not marked as the store" do
    cache("shard", fixture_bytes("tensors/types.safetensors"), shared: true)
    File.delete(marker)

    expect { TensorStreamRs.load_tensors(cached_index("shard")) }
      .to raise_error(TensorStreamRs::FormatError, /outside its folder/)
  end
end
