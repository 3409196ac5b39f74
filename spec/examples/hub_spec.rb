# frozen_string_literal: true

require "socket"
require_relative "../../examples/pretrained/hub"

RSpec.describe Pretrained::Hub do
  include_context "with files"

  let(:server) { TCPServer.new("127.0.0.1", 0) }
  let(:hub) { described_class.new("some/model") }
  let(:asked) { [] }

  before do
    stub_const("ENV", ENV.to_h.merge("HF_ENDPOINT" => "http://127.0.0.1:#{server.addr[1]}/", "XDG_CACHE_HOME" => folder))
    allow($stderr).to receive(:print)
  end

  after do
    @listener&.kill&.join
    server.close
  end

  def answer(*responses)
    @listener = Thread.new(server, asked) do |listening, paths|
      responses.each do |response|
        client = listening.accept
        paths << client.gets("\r\n\r\n").split[1]
        client.write("HTTP/1.1 #{response}")
        client.close
      end
    end
  end

  def cached_files = Dir.glob("#{folder}/**/*").select { |path| File.file?(path) }

  it "follows a redirect, and downloads once" do
    answer("302 Found\r\nLocation: /moved\r\nContent-Length: 0\r\n\r\n", "200 OK\r\nContent-Length: 7\r\n\r\n{\"a\":1}")
    expect([hub.config, hub.config]).to all(eq("a" => 1))
    expect(asked).to eq(%w[/some/model/resolve/main/config.json /moved])
  end

  it "keeps nothing of a download that is cut short or refused" do
    answer("200 OK\r\nContent-Length: 70\r\n\r\n{}", "404 Not Found\r\nContent-Length: 0\r\n\r\n")
    expect { hub.config }.to raise_error(Pretrained::Error, /Cannot download/)
    expect { hub.config }.to raise_error(Pretrained::Error, /404/)
    expect(cached_files).to be_empty
  end

  it "reads a folder, and says what it lacks" do
    scratch("config.json", "{\"b\":2}")
    expect(described_class.new(folder).config).to eq("b" => 2)
    expect { described_class.new(folder).weights }.to raise_error(Pretrained::Error, /has no model.safetensors/)
    expect { described_class.new("../no/such/folder") }.to raise_error(Pretrained::Error, /neither a folder nor/)
  end

  it "names a gem that is missing" do
    expect { Pretrained.need("no_such_gem") }.to raise_error(Pretrained::Error, /gem install no_such_gem/)
  end
end
