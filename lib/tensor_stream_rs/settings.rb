# frozen_string_literal: true

# A Rust evaluator for TensorStream. The settings here apply to the whole process, from the next run on.
module TensorStreamRs
  NUMERICS = %i[ruby tensorflow].freeze
  MOST_THREADS = 1024
  DEFAULT_LOOP_LIMIT = 10_000_000
  private_constant :NUMERICS, :MOST_THREADS, :DEFAULT_LOOP_LIMIT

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
    # @return [Hash] the engine's settings for a graph, by the graph's own numerics, which is nil if it has none.
    #   Those of `:classic` are TensorFlow's, but keep subnormal numbers.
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
      threads = count.nil? ? default_threads : count
      configure(threads: checked_count(:threads, threads, MOST_THREADS))
      @threads_chosen = !count.nil?
    end

    # @param iterations [Integer, nil] nil restores the default of 10,000,000
    def loop_limit=(iterations)
      iterations = DEFAULT_LOOP_LIMIT if iterations.nil?
      configure(loop_limit: checked_count(:loop_limit, iterations))
    end

    # @return [Integer] the largest allocation in bytes; by default, what the machine or its cgroup has
    def memory_limit = Native.memory_limit

    # @param bytes [Integer, nil] nil restores the default
    def memory_limit=(bytes)
      Native.memory_limit = bytes.nil? ? nil : checked_count(:memory_limit, bytes)
    end

    # Lowers the default of `threads`, because so many ranks of a distributed job share this process's cores.
    # @api private
    def share_cores(ranks)
      @ranks_on_cores = ranks
      self.threads = nil unless @threads_chosen
    end

    # @param setting [Symbol, String] what to call it in an error
    # @api private
    def numerics_named(setting, name)
      numerics = NUMERICS.find { |known| known.name == name.to_s }
      raise TensorStream::ValueError, "#{setting} must be ruby or tensorflow, not #{name.inspect}" unless numerics

      numerics
    end

    private

    # The engine's settings are built first, so that nothing changes if it refuses the name of a pass.
    def configure(numerics: @numerics, threads: @threads, loop_limit: @loop_limit, disabled_passes: @disabled_passes)
      pass_names = disabled_passes.map(&:name)
      @native_settings = [nil, :classic, *NUMERICS].to_h do |graph_numerics|
        [graph_numerics, Native::Settings.new((graph_numerics || numerics).name, threads, loop_limit, pass_names)]
      end
      @numerics = numerics
      @threads = threads
      @loop_limit = loop_limit
      @disabled_passes = disabled_passes
      Changes.note
    end

    def default_threads
      cores_per_rank = Native.cores / (@ranks_on_cores || 1)
      [cores_per_rank, 1].max
    end

    def checked_count(setting, value, most = 2**62)
      return value if value.is_a?(Integer) && value.between?(1, most)

      raise TensorStream::ValueError, "#{setting} must be an Integer from 1 to #{most}, not #{value.inspect}"
    end

    def configure_from_environment
      configure(numerics: :ruby, threads: 1, loop_limit: DEFAULT_LOOP_LIMIT, disabled_passes: [].freeze)

      numerics = ENV.fetch("TENSOR_STREAM_NUMERICS", "")
      self.numerics = numerics_named("TENSOR_STREAM_NUMERICS", numerics) unless numerics.empty?
      self.threads = threads_from_environment
    end

    def threads_from_environment
      text = ENV.fetch("TENSOR_STREAM_THREADS", "")
      return if text.empty?

      count = Integer(text, 10, exception: false)
      checked_count("TENSOR_STREAM_THREADS", count || text, MOST_THREADS)
    end
  end

  configure_from_environment
end
