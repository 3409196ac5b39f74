# frozen_string_literal: true

require "fileutils"
require "json"
require "net/http"
require "open-uri"
require "openssl"
require "tempfile"
require "tensor_stream_rs"

module Pretrained
  Error = Class.new(TensorStream::TensorStreamError)

  def self.need(gem)
    require gem
  rescue LoadError
    raise Error, "This needs the #{gem} gem: gem install #{gem}"
  end

  # A model's files: those in a folder, or those of a name on Hugging Face, which are downloaded once.
  class Hub
    NAME = %r{\A\w[\w.-]*/\w[\w.-]*\z}

    def initialize(source)
      @source = source
      @local = File.directory?(source)
      raise Error, "#{source} is neither a folder nor a model's name, such as distilbert/distilgpt2" unless @local || NAME.match?(source)
    end

    def config
      JSON.parse(File.read(path("config.json")))
    rescue JSON::ParserError
      raise Error, "#{path("config.json")} is not JSON"
    end

    def weights = TensorStreamRs.load_tensors(path("model.safetensors"))

    def tokenizer
      Pretrained.need("tokenizers")
      file = path("tokenizer.json")
      begin
        Tokenizers.from_file(file)
      rescue Tokenizers::Error => error
        raise Error, "#{file} is not a tokenizer: #{error.message}"
      end
    end

    def path(file)
      target = File.join(@local ? @source : cache, file)
      return target if File.file?(target)
      raise Error, "#{@source} has no #{file}" if @local

      download("#{setting("HF_ENDPOINT", "https://huggingface.co").chomp("/")}/#{@source}/resolve/main/#{file}", target)
      target
    end

    private

    def setting(name, default) = ENV[name].to_s.empty? ? default : ENV[name]

    def cache = File.expand_path("tensor_stream_rs/models/#{@source}", setting("XDG_CACHE_HOME", "~/.cache"))

    # OpenURI follows redirects, and honours https_proxy, http_proxy and no_proxy.
    def download(url, target)
      Pretrained.need("ruby-progressbar")
      raise Error, "HF_ENDPOINT must begin with https:// or http://" unless url.match?(%r{\Ahttps?://})

      bar = nil
      start = ->(total) { bar = ProgressBar.create(title: File.basename(target), total:, format: "%t |%B| %p%% %e", output: $stderr) }
      # Drawing the bar for every packet would take longer than the download.
      advance = ->(bytes) { bar.progress = bytes if bytes == bar.total || bytes - bar.progress > 1 << 20 }
      URI(url).open("Accept-Encoding" => "identity", :read_timeout => 300, :content_length_proc => start, :progress_proc => advance) do |body|
        raise IOError, "it ended after #{body.size} of #{bar.total} bytes" if bar.total && body.size != bar.total

        store(body, target)
      end
    rescue OpenURI::HTTPError, URI::Error, IOError, SocketError, SystemCallError, RuntimeError, OpenSSL::SSL::SSLError, Net::ProtocolError => error
      raise Error, "Cannot download #{url}: #{error.message}"
    ensure
      bar.stop if bar && !bar.finished?
    end

    # The file gets its name only when it is whole, so a download that is interrupted is never taken for the model.
    def store(body, target)
      FileUtils.mkdir_p(File.dirname(target))
      Tempfile.create("draft", File.dirname(target), binmode: true) do |draft|
        IO.copy_stream(body, draft)
        draft.fsync
        draft.close
        File.chmod(0o666 & ~File.umask, draft.path)
        File.rename(draft.path, target)
      end
    end
  end
end
