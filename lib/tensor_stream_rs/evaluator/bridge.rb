# frozen_string_literal: true

require "weakref"

module TensorStreamRs
  # The engine's copy of a graph. A node is exported to it when a run first needs the node.
  # @api private
  class Bridge
    # The bridge of `graph` for sessions with this placement. A change to an exported node makes a new one.
    def self.of(graph, placement)
      bridge = graph.bridges[placement]
      return bridge if bridge&.current?

      graph.bridges[placement] = new(placement)
    end

    def self.clock = Process.clock_gettime(Process::CLOCK_MONOTONIC, :nanosecond)

    # @return [Native::Graph]
    attr_reader :native

    # @return [Hash] the engine's number for each exported tensor
    attr_reader :ids

    # @return [Integer] when it was made, by {Bridge.clock}
    attr_reader :made_at

    def initialize(placement)
      @made_at = Bridge.clock
      # Pairs of a graph and its revision. A node may read one of another graph, so there can be several.
      @revisions = []
      @native = Native::Graph.new
      @translation = Translation.new(placement)
      @ids = {}.compare_by_identity
      @nodes = []
    end

    # Whether no graph that it has nodes of has changed since.
    def current? = @revisions.all? { |graph, revision| graph.revision == revision }

    # One for all sessions: before Ruby 3.3, each weak reference stays among its object's finalizers.
    def weak_reference = @weak_reference ||= WeakRef.new(self)

    def invalidate = @revisions.each { |graph, _| graph.revise }

    # The engine's number for `tensor`, which is exported first if it has none.
    def id(tensor) = @ids[tensor] || (@ids[tensor] = add(tensor.op))

    def node(id) = @nodes.fetch(id)

    # The nodes whose values a node gets when Ruby runs it.
    def inputs(id) = @translation.foreign_inputs(node(id))

    private

    # Post-order, and with no recursion: a graph may be far deeper than the stack.
    def add(root)
      pending = [root]
      open = {}.compare_by_identity
      while (node = pending.last)
        next pending.pop if @ids.key?(node)

        watch(node.graph)
        met_before = open.key?(node)
        record = open[node] ||= @translation.record(node)
        missing = record.nodes.reject { |input| @ids.key?(input) }
        next emit(node, open.delete(node)) if missing.empty?
        raise NodeErrors.about(node, :Value, "it depends on itself") if met_before

        pending.concat(missing)
      end
      @ids.fetch(root)
    end

    def watch(graph)
      @revisions << [graph, graph.revision] if @revisions.none? { |known, _| known.equal?(graph) }
    end

    def emit(node, record)
      node.exported = true
      id = define(node, record)
      # If two threads export a node at once, both go on with the first one's.
      @ids[node] ||= id
    rescue TensorStream::ValueError => error
      raise NodeErrors.about(node, :Value, error.message), cause: nil
    end

    # Sends a record after its helper records. Errors in any of them are reported as the node's.
    def define(node, record)
      input_ids = record.inputs.map do |input|
        input.is_a?(Record) ? define(node, input) : input && @ids.fetch(input)
      end
      id = @native.add(record.op, input_ids, record.options.flatten)
      @nodes[id] = node
      id
    end
  end
end
