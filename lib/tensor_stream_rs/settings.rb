# frozen_string_literal: true

# A Rust evaluator for TensorStream. The settings here apply to the whole process, from the next run on.
module TensorStreamRs
  NUMERICS = %i[ruby tensorflow].freeze
  MOST_THREADS = 1024
  private_constant :NUMERICS, :MOST_THREADS

  class << self
    # @return [Symbol] `:ruby` (the default) keeps the Ruby evaluator's doubles and its pinned formulas;
    #   `:tensorflow` gives true float32 and TensorFlow's results
    attr_reader :numerics

    # @return [Integer] how many threads one run may use; by default, the cores that the process may use
    attr_reader :threads

    # @return [Integer] the passes after which a loop with no `maximum_iterations` raises {LimitError}
    attr_reader :loop_limit

    # @param name [Symbol, String] `:ruby` or `:tensorflow`
    def numerics=(name)
      chosen = NUMERICS.find { |known| known.name == name.to_s }
      @numerics = chosen || raise(TensorStream::ValueError, "numerics must be :ruby or :tensorflow, not #{name.inspect}")
    end

    # @param count [Integer, nil] nil restores the default
    def threads=(count)
      @threads = positive(:threads, count.nil? ? Native.cores : count, MOST_THREADS)
    end

    # @param passes [Integer, nil] nil restores the default of 10,000,000
    def loop_limit=(passes)
      @loop_limit = positive(:loop_limit, passes.nil? ? 10_000_000 : passes)
    end

    # @return [Integer] the largest allocation in bytes; by default, what the machine or its cgroup has
    def memory_limit = Native.memory_limit

    # @param bytes [Integer, nil] nil restores the default
    def memory_limit=(bytes)
      Native.memory_limit = bytes.nil? ? nil : positive(:memory_limit, bytes)
    end

    private

    def positive(setting, value, most = 2**62)
      return value if value.is_a?(Integer) && value.between?(1, most)

      raise TensorStream::ValueError, "#{setting} must be an Integer from 1 to #{most}, not #{value.inspect}"
    end

    def configure_from_environment
      numerics, threads = ENV.values_at("TENSOR_STREAM_NUMERICS", "TENSOR_STREAM_THREADS").map { |text| text unless text&.empty? }
      self.numerics = numerics || :ruby
      self.threads = threads && positive("TENSOR_STREAM_THREADS", Integer(threads, 10, exception: false) || threads, MOST_THREADS)
      self.loop_limit = nil
    end
  end

  configure_from_environment
end
