# frozen_string_literal: true

# A Rust evaluator for TensorStream. The settings here apply to the whole process, from the next run on.
module TensorStreamRs
  NUMERICS = %i[ruby tensorflow].freeze
  MOST_THREADS = 1024
  LOOP_LIMIT = 10_000_000
  private_constant :NUMERICS, :MOST_THREADS, :LOOP_LIMIT

  class << self
    # @return [Symbol] the precision: under `:ruby` (the default) floats are doubles and integers never wrap;
    #   under `:tensorflow` every type has its declared width
    attr_reader :numerics

    # @return [Integer] how many threads one run may use; by default, the cores that the process may use
    attr_reader :threads

    # @return [Integer] the iterations after which a loop with no `maximum_iterations` raises {LimitError}
    attr_reader :loop_limit

    # @return [Array<Symbol>] the optimiser's passes that are switched off, to track down a fault
    attr_reader :disabled_passes

    # @api private
    # @return [Hash] by a graph's own numerics, which is nil if it has none
    attr_reader :native_settings

    # @param names [Array<Symbol>] any of `:prune`, `:merge`, `:fold`, `:simplify`, `:fuse`, `:reuse` and `:winograd`
    def disabled_passes=(names)
      configure(disabled_passes: Array(names).map { |name| name.to_s.to_sym }.freeze)
    end

    # @param name [Symbol, String] `:ruby` or `:tensorflow`
    def numerics=(name)
      configure(numerics: numerics_named(:numerics, name))
    end

    # @param count [Integer, nil] nil restores the default
    def threads=(count)
      configure(threads: positive(:threads, count.nil? ? [Native.cores / (@ranks_on_cores || 1), 1].max : count, MOST_THREADS))
      @threads_chosen = !count.nil?
    end

    # @param iterations [Integer, nil] nil restores the default of 10,000,000
    def loop_limit=(iterations)
      configure(loop_limit: positive(:loop_limit, iterations.nil? ? LOOP_LIMIT : iterations))
    end

    # @return [Integer] the largest allocation in bytes; by default, what the machine or its cgroup has
    def memory_limit = Native.memory_limit

    # @param bytes [Integer, nil] nil restores the default
    def memory_limit=(bytes)
      Native.memory_limit = bytes.nil? ? nil : positive(:memory_limit, bytes)
    end

    # Lowers the default of `threads`, as so many ranks run on this process's cores.
    # @api private
    def share_cores(ranks)
      @ranks_on_cores = ranks
      self.threads = nil unless @threads_chosen
    end

    # @api private
    def numerics_named(setting, name)
      NUMERICS.find { |known| known.name == name.to_s } ||
        raise(TensorStream::ValueError, "#{setting} must be ruby or tensorflow, not #{name.inspect}")
    end

    private

    def configure(numerics: @numerics, threads: @threads, loop_limit: @loop_limit, disabled_passes: @disabled_passes)
      @native_settings = [nil, *NUMERICS].to_h do |own|
        [own, Native::Settings.new((own || numerics) == :tensorflow, threads, loop_limit, disabled_passes.map(&:name))]
      end
      @numerics, @threads, @loop_limit, @disabled_passes = numerics, threads, loop_limit, disabled_passes
    end

    def positive(setting, value, most = 2**62)
      return value if value.is_a?(Integer) && value.between?(1, most)

      raise TensorStream::ValueError, "#{setting} must be an Integer from 1 to #{most}, not #{value.inspect}"
    end

    def configure_from_environment
      numerics, threads = ENV.values_at("TENSOR_STREAM_NUMERICS", "TENSOR_STREAM_THREADS").map { |text| text unless text && text.empty? }
      configure(numerics: :ruby, threads: 1, loop_limit: LOOP_LIMIT, disabled_passes: [].freeze)
      self.numerics = numerics_named("TENSOR_STREAM_NUMERICS", numerics || :ruby)
      self.threads = threads && positive("TENSOR_STREAM_THREADS", Integer(threads, 10, exception: false) || threads, MOST_THREADS)
    end
  end

  configure_from_environment
end
