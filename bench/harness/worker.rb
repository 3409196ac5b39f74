# frozen_string_literal: true

require "json"
require "rbconfig"
require_relative "avx2"
require_relative "memory"

module Bench
  # A child process that answers one line of JSON with another: ruby_worker.rb or python_worker.py.
  class Worker
    # torch.compile keeps its kernels between runs, and starts no pool of compilers that would outlive the worker.
    INDUCTOR = {
      "TORCHINDUCTOR_CACHE_DIR" => ENV.fetch("TORCHINDUCTOR_CACHE_DIR") { File.expand_path("../../tmp/inductor", __dir__) },
      "TORCHINDUCTOR_COMPILE_THREADS" => "1"
    }.freeze

    LIBRARY = File.expand_path("../../lib", __dir__)
    GEMSPEC = File.expand_path("../../tensor_stream_rs.gemspec", __dir__)

    # @param library [String] the gem's lib folder. It replaces ours, so that two checkouts never mix.
    def self.ruby(threads, library: LIBRARY)
      # The peers do not pay for Bundler at start-up, so the load path is handed over ready-made.
      environment = {
        "RUBYOPT" => ENV["RUBYOPT"]&.gsub(%r{-r\S*bundler/setup}, ""), "BUNDLER_SETUP" => nil,
        "RUBYLIB" => [library, *runtime_paths].join(File::PATH_SEPARATOR),
        "TENSOR_STREAM_EVALUATOR" => nil, "TENSOR_STREAM_NUMERICS" => "tensorflow", "TENSOR_STREAM_THREADS" => threads.to_s
      }
      new(environment, RbConfig.ruby, File.join(__dir__, "ruby_worker.rb"))
    end

    # Those of the gems that an install brings. With the development gems too, each `require` would search 80 folders.
    def self.runtime_paths(gem = Gem::Specification.load(GEMSPEC))
      dependencies = gem.runtime_dependencies.map(&:to_spec)
      dependencies.flat_map { |dependency| dependency.full_require_paths + runtime_paths(dependency) }.uniq
    end

    def self.python(interpreter, threads)
      counts = %w[OMP_NUM_THREADS MKL_NUM_THREADS OPENBLAS_NUM_THREADS PJRT_NPROC].to_h { |name| [name, threads.to_s] }
      # Where these are set, they hold NumPy to the kernels of an older processor.
      environment = counts.merge(INDUCTOR, "OPENBLAS_CORETYPE" => nil, "OPENBLAS_L2_SIZE" => nil, "JAX_PLATFORMS" => "cpu")
      environment["ORT_DISABLE_TELEMETRY"] = "1"
      new(environment.merge(Avx2.environment), interpreter, File.join(__dir__, "python_worker.py"))
    end

    def initialize(environment, *command)
      @program = command.first
      @pipe = IO.popen(environment, command, "r+")
    rescue SystemCallError => error
      raise Error, "cannot start #{command.first}: #{error.message}"
    end

    # Between requests the process is stopped, or its idle threads would spin while another is timed.
    def ask(command, **arguments)
      Process.kill(:CONT, @pipe.pid)
      @pipe.puts(JSON.generate({command:, **arguments}))
      answer = @pipe.gets or raise Errno::EPIPE
      Process.kill(:STOP, @pipe.pid)
      JSON.parse(answer).first
    rescue Errno::EPIPE
      raise Error, "#{@program} ended during #{command}: #{Process.wait2(@pipe.pid).last}"
    end

    def resident_memory = Memory.resident(@pipe.pid)

    def peak_memory = Memory.peak(@pipe.pid)

    def close
      return if @pipe.closed?

      Process.kill(:KILL, @pipe.pid)
      @pipe.close
    rescue Errno::EPIPE, Errno::ESRCH
      nil
    end
  end
end
