# frozen_string_literal: true

# Runs informers from a checkout, on this gem or on ONNX Runtime.
module Engine
  NAMES = %w[onnxruntime tensor_stream_rs].freeze

  class << self
    # Gives what the block does in a new process that has informers on that engine.
    def run(name)
      reader, writer = IO.pipe
      child = fork do
        load_informers(name)
        writer.write(Marshal.dump(yield))
      end
      writer.close
      result = reader.read
      abort "informers failed on #{name}" unless Process.wait2(child).last.success?
      Marshal.load(result)
    ensure
      reader.close
    end

    private

    def setting(name) = ENV.fetch(name) { abort "Set #{name}; see docs/informers.md" }

    def load_informers(name)
      $LOAD_PATH.unshift("#{setting("INFORMERS_SRC")}/lib", "#{setting("ONNXRUNTIME_SRC")}/lib", "#{__dir__}/../../lib")
      require "informers"
      Informers.cache_dir = setting("INFORMERS_MODELS")
      Informers.allow_remote_models = false

      if name == "onnxruntime"
        OnnxRuntime.ffi_lib = [setting("ONNXRUNTIME_LIBRARY")]
      else
        OnnxRuntime.ffi_lib = [] # Any use of ONNX Runtime then fails.
        require "tensor_stream_rs/informers"
      end
    end
  end
end
