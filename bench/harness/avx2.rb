# frozen_string_literal: true

require "fileutils"

module Bench
  # Under TENSOR_STREAM_SIMD=avx2 on a processor with AVX-512, holds the peers and the limits to AVX2 too.
  module Avx2
    SOURCE = File.join(__dir__, "hide_avx512.c")
    LIBRARY = File.expand_path("../../tmp/hide_avx512.so", __dir__)
    # torch.compile gives wrong results with the kernels that it kept for AVX-512.
    KERNELS = File.expand_path("../../tmp/inductor_avx2", __dir__)
    PROCESSOR = "/proc/cpuinfo"

    class << self
      def forced? = ENV["TENSOR_STREAM_SIMD"] == "avx2" && File.exist?(PROCESSOR) && File.read(PROCESSOR).include?("avx512f")

      # @return [Hash] what to add to a peer's environment
      def environment = forced? ? {"LD_PRELOAD" => library, "TORCHINDUCTOR_CACHE_DIR" => KERNELS} : {}

      # @return [String] the C compiler's flag for the processor
      def architecture = forced? ? "-march=haswell" : "-march=native"

      private

      def library = @library ||= compile

      def compile
        FileUtils.mkdir_p(File.dirname(LIBRARY))
        compiled = system(ENV.fetch("CC", "cc"), "-O2", "-shared", "-fPIC", SOURCE, "-o", LIBRARY)
        compiled ? LIBRARY : raise(Error, "Holding the peers to AVX2 needs a C compiler.")
      end
    end
  end
end
