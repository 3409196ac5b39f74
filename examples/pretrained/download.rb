# frozen_string_literal: true

require "digest"
require "fileutils"
require "net/http"
require "openssl"
require "tempfile"

module Pretrained
  # One file from the hub. It gets its name only once it matches the size and the hash that the hub gives for it.
  class Download
    MOST_REDIRECTS = 10
    MOST_RETRIES = 5
    LONGEST_WAIT = 300
    FAILURES = [IOError, SocketError, SystemCallError, Timeout::Error, URI::Error, OpenSSL::SSL::SSLError, Net::ProtocolError, Net::HTTPBadResponse, Net::HTTPHeaderSyntaxError].freeze

    def initialize(url, token:)
      raise Error, "HF_ENDPOINT must begin with https:// or http://" unless url.match?(%r{\Ahttps?://})

      @url = url
      @token = token
    end

    def save(target)
      Pretrained.need("ruby-progressbar")
      FileUtils.mkdir_p(File.dirname(target))
      Tempfile.create("download", File.dirname(target), binmode: true) do |file|
        follow(URI(@url)) { |response| receive(response, file, File.basename(target)) }
        file.fsync
        file.close
        verify(file.path)
        File.chmod(0o666 & ~File.umask, file.path)
        File.rename(file.path, target)
      end
    rescue *FAILURES => error
      raise Error, "Cannot download #{@url}: #{error.message}"
    end

    private

    # Yields the response that has the file.
    def follow(uri)
      redirects = retries = 0
      loop do
        response = get(uri) do |opened|
          note_promises(opened) if hub?(uri)
          return yield opened if opened.is_a?(Net::HTTPOK)
        end
        if response.is_a?(Net::HTTPRedirection) && (redirects += 1) <= MOST_REDIRECTS
          uri = redirected(uri, response)
        elsif %w[429 503].include?(response.code) && (retries += 1) <= MOST_RETRIES
          sleep((requested_wait(response) || 2**(retries - 1)).clamp(0, LONGEST_WAIT))
        else
          raise IOError, "#{response.code} #{response.message}#{"; a private or gated model needs a valid HF_TOKEN" if %w[401 403].include?(response.code)}"
        end
      end
    end

    # In `RateLimit: "api";r=0;t=55`, no request remains of a quota that is renewed in 55 seconds. One more allows for rounding.
    def requested_wait(response)
      renewal = response["RateLimit"].to_s[/;\s*r\s*=\s*0\s*;\s*t\s*=\s*(\d+)/, 1]
      return renewal.to_i + 1 if renewal

      Integer(response["Retry-After"].to_s, 10, exception: false)
    end

    # Net::HTTP's own retry would start again in the middle of a body, and append to it.
    def get(uri, &block)
      proxy = uri.find_proxy
      headers = {"Accept-Encoding" => "identity", "Authorization" => ("Bearer #{@token}" if @token && hub?(uri))}.compact
      Net::HTTP.start(uri.hostname, uri.port, proxy&.hostname, proxy&.port, proxy&.user, proxy&.password,
        use_ssl: uri.scheme == "https", read_timeout: 300, max_retries: 0) { |http| http.request(Net::HTTP::Get.new(uri, headers), &block) }
    end

    # Large files are on another host, which must not see the token and has hashes of another kind.
    def hub?(uri) = uri.origin == URI(@url).origin

    def redirected(uri, response)
      (uri + response["Location"].to_s).tap do |target|
        raise IOError, "it redirects from #{uri.scheme} to #{target.scheme}" unless ["https", uri.scheme].include?(target.scheme)
      end
    end

    def note_promises(response)
      @size ||= response["X-Linked-Size"]&.to_i
      @hash ||= (response["X-Linked-Etag"] || (response["ETag"] if response.is_a?(Net::HTTPOK)))&.slice(/\A(?:W\/)?"?(\h{64}|\h{40})"?\z/, 1)
    end

    def receive(response, file, title)
      @size ||= response.content_length
      bar = ProgressBar.create(title:, total: @size, format: "%t |%B| %p%% %e", output: $stderr)
      response.read_body do |piece|
        file.write(piece)
        raise IOError, "it is longer than the #{@size} bytes that the hub gives" if @size && file.pos > @size

        # Drawing the bar for every packet would take longer than the download.
        bar.progress = file.pos if file.pos == @size || file.pos - bar.progress > 1 << 20
      end
    ensure
      bar.stop if bar && !bar.finished?
    end

    # The hub gives a large file's SHA-256, and a small one's id in Git.
    def verify(path)
      size = File.size(path)
      raise IOError, "it ended after #{size} of #{@size} bytes" if @size && size != @size
      return unless @hash

      digest = (@hash.size == 64) ? Digest::SHA256.new : Digest::SHA1.new.update("blob #{size}\0")
      raise IOError, "what arrived does not match the hub's hash" unless digest.file(path).hexdigest.casecmp?(@hash)
    end
  end
end
