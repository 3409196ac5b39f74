# frozen_string_literal: true

require "socket"
require_relative "../../examples/pretrained/hub"

RSpec.describe Pretrained::Hub do
  include_context "with files"

  let(:server) { TCPServer.new("127.0.0.1", 0) }
  let(:hub) { described_class.new("some/model") }
  let(:requests) { [] }
  let(:listeners) { [] }
  let(:body) { "{\"a\":1}" }
  let(:whole) { "200 OK\r\nContent-Length: 7\r\n\r\n#{body}" }

  before do
    own = {"HF_ENDPOINT" => "http://127.0.0.1:#{server.addr[1]}/", "XDG_CACHE_HOME" => folder}
    stub_const("ENV", ENV.to_h.reject { |name, _| name.start_with?("HF_") }.merge(own))
    allow($stderr).to receive(:print)
  end

  after do
    listeners.each { |listener| listener.kill.join }
    server.close
  end

  def answer(*responses, on: server)
    listeners << Thread.new(requests) do |received|
      responses.each do |response|
        client = on.accept
        received << client.gets("\r\n\r\n")
        client.write("HTTP/1.1 #{response}")
        client.close
      end
    end
  end

  def empty(status, *headers) = [status, *headers, "Content-Length: 0\r\n\r\n"].join("\r\n")

  def asked = requests.map { |request| request.split[1] }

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

  it "does not join two attempts at a body that breaks off" do
    answer("200 OK\r\nTransfer-Encoding: chunked\r\n\r\n3\r\n{\"a\r\n", whole)
    expect { hub.config }.to raise_error(Pretrained::Error, /Cannot download/)
    expect(hub.config).to eq("a" => 1)
  end

  it "checks a large file against the size and the SHA-256 in the hub's redirect" do
    redirect = ->(size, text) { empty("302 Found", "Location: /blob", "X-Linked-Size: #{size}", "X-Linked-Etag: \"#{Digest::SHA256.hexdigest(text)}\"") }
    answer(*[[7, "other"], [6, body], [8, body], [7, body]].flat_map { |promise| [redirect.call(*promise), whole] })
    [/match the hub's hash/, /longer than the 6 bytes/, /after 7 of 8 bytes/].each { |cause| expect { hub.config }.to raise_error(Pretrained::Error, cause) }
    expect(cached_files).to be_empty
    expect(hub.config).to eq("a" => 1)
  end

  it "checks a small file against its id in Git" do
    tagged = whole.sub("\r\n", "\r\nETag: W/\"daa5053ecf5f9a37b2de733d0751cc1ab53ac010\"\r\n") # From git hash-object.
    answer(tagged.sub(":1", ":2"), tagged)
    expect { hub.config }.to raise_error(Pretrained::Error, /hash/)
    expect(hub.config).to eq("a" => 1)
  end

  it "sends HF_TOKEN to the hub alone, and ignores another host's ETag" do
    ENV["HF_TOKEN"] = "secret"
    TCPServer.open("127.0.0.1", 0) do |store|
      answer(empty("302 Found", "Location: http://127.0.0.1:#{store.addr[1]}/blob"))
      answer(whole.sub("\r\n", "\r\nETag: \"#{"0" * 64}\"\r\n"), on: store)
      expect(hub.config).to eq("a" => 1)
    end
    expect(requests.map { |request| request[/Bearer \w+/] }).to eq(["Bearer secret", nil])
  end

  it "waits and tries again while the hub is busy, but not for ever" do
    waits = []
    allow_any_instance_of(Pretrained::Download).to receive(:sleep) { |_, seconds| waits << seconds }
    answer(*[empty("503 Service Unavailable")] * 6, empty("429 Too Many Requests", "Retry-After: 7"), whole)
    expect { hub.config }.to raise_error(Pretrained::Error, /503/)
    expect([hub.config, waits]).to eq([{"a" => 1}, [1, 2, 4, 8, 16, 7]])
  end

  it "keeps its files in HF_HOME, and asks for nothing under HF_HUB_OFFLINE" do
    ENV["HF_HOME"] = "#{folder}/home"
    answer(whole)
    expect(hub.path("config.json")).to eq("#{folder}/home/tensor_stream_rs/models/some/model/config.json")
    ENV["HF_HUB_OFFLINE"] = "1"
    expect(hub.config).to eq("a" => 1)
    expect { hub.weights }.to raise_error(Pretrained::Error, /HF_HUB_OFFLINE/)
    expect(asked.size).to eq(1)
  end

  it "uses what Hugging Face's own clients have cached" do
    FileUtils.mkdir_p(%w[refs snapshots/abc].map { |name| "#{folder}/huggingface/hub/models--some--model/#{name}" })
    {"refs/main" => "abc", "snapshots/abc/config.json" => body}.each { |name, text| scratch("huggingface/hub/models--some--model/#{name}", text) }
    expect([hub.config, asked]).to eq([{"a" => 1}, []])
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
