# frozen_string_literal: true

module TensorStreamRs
  # Collects `log_intermediates` and `profile_enabled` for one run.
  # @api private
  class Observer
    # Shows a node's result to its breakpoint, and to the run's observer.
    # @param values [Array] the node's result, and its first two inputs
    def self.notify(node, values, observer)
      if node.breakpoint
        result, first, second = Fetches.plain(values)
        node.breakpoint.call(node, first, second, result)
      end
      observer&.add(node, values.first)
    end

    # An entry of `compute_history`.
    def self.entry(node, shape, value)
      description = node.to_math(true, 1)
      {name: node.name, type: node.data_type, shape:, source: node.source, description:, value:}
    end

    def initialize(logging, profiling)
      @logging = logging
      @profiling = profiling
      @history = []
      @shapes = {}.compare_by_identity
      @times = Hash.new(0).compare_by_identity
    end

    def add(node, result)
      shape = result.is_a?(Tensor) ? result.shape : []
      @shapes[node] = shape
      @history << Observer.entry(node, shape, Fetches.plain(result)) if @logging
    end

    def add_timings(bridge, totals, _events)
      totals.each do |_position, description, _count, nanoseconds|
        node = bridge.node(description.first)
        @times[node] += nanoseconds
      end
    end

    # The entries of `last_session_context`.
    def to_h
      entries = @history.to_h { |entry| [entry[:name], entry[:value]] }
      entries[:compute_history] = @history if @logging
      entries[:profile] = {step: @shapes.size, operations: operations} if @profiling
      entries
    end

    private

    # TensorStream's profile: for each node that ran, its own time, and in `eval_time` that of all it depends on too.
    def operations
      nodes = @shapes.keys
      self_times = nodes.map { |node| [@times[node], 1].max }
      eval_times = UpstreamTimes.new(nodes, self_times).to_a

      nodes.each_with_index.to_h do |node, position|
        entry = {
          op: node.operation,
          step: position + 1,
          eval_time: eval_times.fetch(position),
          self_time: self_times.fetch(position),
          shape: @shapes.fetch(node),
          data_type: node.data_type,
          tensor: node
        }
        [node.name, entry]
      end
    end
  end
end
