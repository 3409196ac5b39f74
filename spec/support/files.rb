# frozen_string_literal: true

require "tmpdir"

RSpec.shared_context "with files" do
  let(:folder) { Dir.mktmpdir }

  after { FileUtils.rm_rf(folder) }

  def fixture(name)
    File.expand_path("../fixtures/#{name}", __dir__)
  end

  # A path in the example's own folder. The file is written only if `bytes` are given.
  def scratch(name, bytes = nil)
    path = File.join(folder, name)
    File.binwrite(path, bytes) if bytes
    path
  end

  def with_flipped_bit(bytes, bit)
    position, place = bit.divmod(8)
    flipped = bytes.dup
    flipped.setbyte(position, bytes.getbyte(position) ^ (1 << place))
    flipped
  end
end
