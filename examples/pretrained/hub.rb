# frozen_string_literal: true

require "json"
require "tensor_stream_rs"
require_relative "download"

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
      raise Error, "#{source} is neither a folder nor a model's name, such as Xenova/all-MiniLM-L6-v2" unless @local || NAME.match?(source)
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
      folders = @local ? [@source] : [cache, *python_cache]
      found = folders.map { |folder| File.join(folder, file) }.find { |path| File.file?(path) }
      return found if found
      raise Error, "#{@source} has no #{file}" if @local
      raise Error, "#{file} of #{@source} is not in #{cache}, and HF_HUB_OFFLINE is set" if %w[1 on true yes].include?(setting("HF_HUB_OFFLINE")&.downcase)

      url = "#{(setting("HF_ENDPOINT") || "https://huggingface.co").chomp("/")}/#{@source}/resolve/main/#{file}"
      File.join(cache, file).tap { |target| Download.new(url, token:).save(target) }
    end

    private

    def setting(name) = (ENV[name] unless ENV[name].to_s.empty?)

    def user_cache = File.expand_path(setting("XDG_CACHE_HOME") || "~/.cache")

    def home = File.expand_path(setting("HF_HOME") || File.join(user_cache, "huggingface"))

    def cache = File.join(setting("HF_HOME") ? home : user_cache, "tensor_stream_rs/models", @source)

    def hub_cache = File.expand_path(setting("HF_HUB_CACHE") || setting("HUGGINGFACE_HUB_CACHE") || File.join(home, "hub"))

    # Where Hugging Face's own clients have put the model, if they have.
    def python_cache
      repository = File.join(hub_cache, "models--#{@source.sub("/", "--")}")
      contents(File.join(repository, "refs/main"))&.then { |commit| File.join(repository, "snapshots", commit) }
    end

    def token = setting("HF_TOKEN")&.strip || contents(File.expand_path(setting("HF_TOKEN_PATH") || File.join(home, "token")))

    def contents(path) = (File.read(path).strip if File.size?(path))
  end
end
