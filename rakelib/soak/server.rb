# frozen_string_literal: true

require "rbconfig"
require "timeout"

module Soak
  Failure = Class.new(StandardError)

  # examples/server under Puma, on a free loopback port, with a freshly trained model.
  class Server
    EXAMPLE = File.expand_path("../../examples/server", __dir__)
    RUBY = [RbConfig.ruby, "-I", File.expand_path("../../lib", __dir__)].freeze
    WORKERS = 2

    attr_reader :model_file

    def initialize(folder)
      @model_file, @log_file = %w[model.onnx puma.log].map { |name| File.join(folder, name) }
    end

    def start
      environment = {"MODEL_FILE" => model_file, "PORT" => "0"}
      system(environment, *RUBY, File.join(EXAMPLE, "train.rb")) or raise Failure, "the training failed"
      pid = spawn(environment, *RUBY, Gem.bin_path("puma", "puma"), "-C", File.join(EXAMPLE, "puma.rb"), [:out, :err] => [@log_file, "w"], :pgroup => true)
      @master = Process.detach(pid)
      Timeout.timeout(120) { sleep 0.1 while @master.alive? && workers.size < WORKERS }
      raise Failure, "Puma did not start:\n#{log}" unless @master.alive?
    rescue Timeout::Error
      raise Failure, "Puma did not start in time:\n#{log}"
    end

    def stop
      return unless @master

      Process.kill(:TERM, @master.pid) if @master.alive?
      @master.join(10)
      Process.kill(:KILL, -@master.pid)
    rescue Errno::ESRCH, Errno::EPERM
      nil
    end

    def port = Integer(log[%r{Listening on http://127\.0\.0\.1:(\d+)}, 1])

    # The process ids of all that ever booted.
    def workers = log.scan(/Worker \d+ \(PID: (\d+)\) booted/).flatten

    # The resident megabytes of each worker.
    def memory
      raise Failure, "a worker was replaced:\n#{log}" if workers.size > WORKERS

      workers.map do |pid|
        kilobytes = File.exist?("/proc/#{pid}/status") ? File.read("/proc/#{pid}/status")[/^VmRSS:\s*(\d+)/, 1] : IO.popen(["ps", "-o", "rss=", "-p", pid], &:read)
        kilobytes.to_i.positive? ? kilobytes.to_i / 1024.0 : raise(Failure, "worker #{pid} has died:\n#{log}")
      end
    end

    def log = File.read(@log_file).scrub
  end
end
