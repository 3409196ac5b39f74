# frozen_string_literal: true

require "tmpdir"

RSpec.shared_context "with files" do
  let(:folder) { Dir.mktmpdir }

  after { FileUtils.rm_rf(folder) }

  def fixture(name) = File.expand_path("../fixtures/#{name}", __dir__)

  def scratch(name, bytes = nil) = File.join(folder, name).tap { |path| File.binwrite(path, bytes) if bytes }
end
