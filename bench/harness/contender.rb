# frozen_string_literal: true

require_relative "worker"

module Bench
  # One way to run a workload: our evaluator, the Ruby evaluator or a Python library.
  class Contender
    PEERS = {
      "jax" => "JAX", "torch" => "PyTorch", "torch_compile" => "torch.compile", "numpy" => "NumPy",
      "onnxruntime" => "ONNX Runtime", "onnxruntime_genai" => "onnxruntime-genai", "llama_cpp" => "llama.cpp"
    }.freeze

    # The peers that are not named after their library.
    LIBRARIES = {"torch_compile" => "torch"}.freeze

    # Each library is taken from the first of the interpreters that has it.
    # @param peers [Array<String>] the keys of PEERS to look for
    def self.installed_peers(interpreters, threads, peers)
      libraries = peers.to_h { |peer| [peer, LIBRARIES.fetch(peer, peer)] }
      found = interpreters.flat_map do |interpreter|
        worker = Worker.python(interpreter, threads)
        versions = worker.ask(:versions, libraries: libraries.values)
        libraries.filter_map { |peer, library| new(peer, threads, interpreter:, version: versions[library]) if versions[library] }
      ensure
        worker&.close
      end
      found.uniq(&:implementation)
    end

    attr_reader :implementation, :version

    # @param implementation [String] "rust", "ruby" or a key of PEERS
    def initialize(implementation, threads, interpreter: nil, version: nil)
      @implementation = implementation
      @threads = threads
      @interpreter = interpreter
      @version = version
    end

    def name = PEERS.fetch(implementation) { "the #{implementation.capitalize} evaluator" }

    def peer? = PEERS.key?(implementation)

    def runs?(workload)
      return workload.peer?(implementation) if peer?

      implementation == "rust" || (workload.options[:ruby_evaluator] && workload.default_sizes?)
    end

    # @yield [Worker] the new process, before it is given the workload
    # @return [Worker] one that is ready for the first step
    def start(workload, inputs)
      worker = new_worker
      yield worker if block_given?
      ready = prepare(worker, workload, inputs)
      worker
    ensure
      worker&.close unless ready
    end

    # Has the worker build the workload, in place of any that it had.
    def prepare(worker, workload, inputs)
      file = peer? ? workload.peer_file : workload.definition.file
      worker.ask(:prepare, file:, name: workload.name, sizes: workload.sizes, inputs:, implementation:)
    end

    private

    def new_worker = peer? ? Worker.python(@interpreter, @threads) : Worker.ruby(@threads)
  end
end
