# frozen_string_literal: true

module TensorStreamRs
  # Collects `log_intermediates` and `profile_enabled` for one run.
  # @api private
  class Observer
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
      {name: node.name, type: node.data_type, shape:, source: node.source, description: node.to_math(true, 1), value:}
    end

    def initialize(logging, profiling)
      @logging = logging
      @profiling = profiling
      @history = []
      @shapes = {}.compare_by_identity
      @times = Hash.new(0).compare_by_identity
    end

    def add(node, result)
      shape = @shapes[node] = result.is_a?(Tensor) ? result.shape : []
      return unless @logging

      @history << Observer.entry(node, shape, Fetches.plain(result))
    end

    def add_timings(bridge, totals, _events)
      totals.each { |_position, (id), _count, nanoseconds| @times[bridge.node(id)] += nanoseconds }
    end

    # The entries of `last_session_context`.
    def to_h
      entries = @history.to_h { |entry| [entry[:name], entry[:value]] }
      entries[:compute_history] = @history if @logging
      entries[:profile] = {step: @shapes.size, operations: operations} if @profiling
      entries
    end

    private

    # `eval_time` is a node's own time and that of each distinct node upstream, kept as a bitset.
    def operations
      own = @shapes.keys.map { |node| [@times[node], 1].max }
      planes = Array.new(own.max.to_i.bit_length) { |bit| own.reverse.map { |time| time[bit] }.join.to_i(2) }
      upstream = {}.compare_by_identity
      @shapes.each_with_index.to_h do |(node, shape), position|
        members = upstream[node] = node.inputs.flatten.compact.inject(1 << position) { |bits, input| bits | upstream.fetch(input.op, 0) }
        eval_time = planes.each_with_index.sum { |plane, bit| (plane & members).to_s(2).count("1") << bit }
        [node.name, {op: node.operation, step: position + 1, eval_time:, self_time: own.fetch(position), shape:, data_type: node.data_type, tensor: node}]
      end
    end
  end
end
