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
    stub_const("ENV", ENV.to_h.reject { |name, _| name.start_with?("HF_", "HUGGINGFACE_") }.merge(own))
    allow($stderr).to receive(:print)
  end

  after do
    listeners.each { |listener| listener.kill.join }
    server.close
  end

  # Serves the responses in turn, one for each connection.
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

  def requested_paths = requests.map { |request| request.split[1] }

  def cached_files = Dir.glob("#{folder}/**/*").select { |path| File.file?(path) }

  it "follows a redirect, and downloads once" do
    answer(empty("302 Found", "Location: /moved"), whole)

    2.times { expect(hub.config).to eq("a" => 1) }
    expect(requested_paths).to eq(%w[/some/model/resolve/main/config.json /moved])
  end

  it "keeps nothing of a download that is cut short or refused" do
    answer("200 OK\r\nContent-Length: 70\r\n\r\n{}", empty("404 Not Found"))

    expect { hub.config }.to raise_error(Pretrained::Error, /Cannot download/)
    expect { hub.config }.to raise_error(Pretrained::Error, /404/)
    expect(cached_files).to be_empty
  end

  it "does not join two attempts at a body that breaks off" do
    answer("200 OK\r\nTransfer-Encoding: chunked\r\n\r\n3\r\n{\"a\r\n", whole)
    expect { hub.config }.to raise_error(Pretrained::Error, /Cannot download/)
    expect(hub.config).to eq("a" => 1)
  end

  describe "with a size and a SHA-256 in the hub's redirect" do
    def redirect(size:, text:)
      digest = Digest::SHA256.hexdigest(text)
      empty("302 Found", "Location: /blob", "X-Linked-Size: #{size}", "X-Linked-Etag: \"#{digest}\"")
    end

    def expect_refusal_and_recovery(wrong_redirect, message)
      answer(wrong_redirect, whole, redirect(size: 7, text: body), whole)

      expect { hub.config }.to raise_error(Pretrained::Error, message)
      expect(cached_files).to be_empty
      expect(hub.config).to eq("a" => 1)
    end

    it "keeps no file with another hash" do
      expect_refusal_and_recovery(redirect(size: 7, text: "other"), /match the hub's hash/)
    end

    it "keeps no file that is longer" do
      expect_refusal_and_recovery(redirect(size: 6, text: body), /longer than the 6 bytes/)
    end

    it "keeps no file that is shorter" do
      expect_refusal_and_recovery(redirect(size: 8, text: body), /after 7 of 8 bytes/)
    end
  end

  it "checks a small file against its id in Git" do
    git_id = "daa5053ecf5f9a37b2de733d0751cc1ab53ac010" # From git hash-object.
    tagged = whole.sub("\r\n", "\r\nETag: W/\"#{git_id}\"\r\n")
    corrupted = tagged.sub(":1", ":2")
    answer(corrupted, tagged)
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
    unavailable = [empty("503 Service Unavailable")] * 6
    answer(*unavailable, empty("429 Too Many Requests", "Retry-After: 7"), whole)
    expect { hub.config }.to raise_error(Pretrained::Error, /503/)
    expect(hub.config).to eq("a" => 1)
    expect(waits).to eq([1, 2, 4, 8, 16, 7])
  end

  it "waits until the quota in a RateLimit header is renewed, if it is used up" do
    waits = []
    allow_any_instance_of(Pretrained::Download).to receive(:sleep) { |_, seconds| waits << seconds }
    used_up = empty("429 Too Many Requests", 'RateLimit: "resolvers";r=0;t=55')
    not_used_up = empty("429 Too Many Requests", 'RateLimit: "resolvers";r=10;t=55')
    answer(used_up, not_used_up, whole)

    expect(hub.config).to eq("a" => 1)
    expect(waits).to eq([56, 2])
  end

  it "sends the token in the file that HF_TOKEN_PATH names" do
    ENV["HF_TOKEN_PATH"] = scratch("elsewhere", "saved\n")
    answer(whole)
    hub.config

    expect(requests.first).to include("Bearer saved\r\n")
  end

  it "keeps its files in HF_HOME, and asks for nothing under HF_HUB_OFFLINE" do
    ENV["HF_HOME"] = "#{folder}/home"
    answer(whole)
    expect(hub.path("config.json")).to eq("#{folder}/home/tensor_stream_rs/models/some/model/config.json")
    ENV["HF_HUB_OFFLINE"] = "1"
    expect(hub.config).to eq("a" => 1)
    expect { hub.weights }.to raise_error(Pretrained::Error, /HF_HUB_OFFLINE/)
    expect(requested_paths.size).to eq(1)
  end

  describe "with a model that Hugging Face's own clients have cached" do
    before { ENV["HF_HUB_OFFLINE"] = "1" }

    def cache_model_in(cache)
      repository = "#{cache}/models--some--model"
      FileUtils.mkdir_p(scratch("#{repository}/refs"))
      FileUtils.mkdir_p(scratch("#{repository}/snapshots/abc"))
      scratch("#{repository}/refs/main", "abc")
      scratch("#{repository}/snapshots/abc/config.json", body)
    end

    it "finds it in their usual folder" do
      cache_model_in("huggingface/hub")

      expect(hub.config).to eq("a" => 1)
    end

    %w[HF_HUB_CACHE HUGGINGFACE_HUB_CACHE].each do |variable|
      it "finds it in #{variable}" do
        cache_model_in("large_disk")
        ENV[variable] = scratch("large_disk")

        expect(hub.config).to eq("a" => 1)
      end
    end
  end

  it "reads a folder, and says what it lacks" do
    scratch("config.json", "{\"b\":2}")
    expect(described_class.new(folder).config).to eq("b" => 2)
    expect { described_class.new(folder).weights }.to raise_error(Pretrained::Error, /has no model.safetensors/)
  end

  it "refuses a name that is neither a folder nor a model's" do
    expect { described_class.new("../no/such/folder") }.to raise_error(Pretrained::Error, /neither a folder nor/)
  end

  it "names a gem that is missing" do
    expect { Pretrained.need("no_such_gem") }.to raise_error(Pretrained::Error, /gem install no_such_gem/)
  end
end
