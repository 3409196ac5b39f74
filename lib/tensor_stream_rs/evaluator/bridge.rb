# frozen_string_literal: true

require "weakref"

module TensorStreamRs
  # Links a Ruby graph to its copy in the engine. It exports each node when a run first needs it, and maps between
  # nodes and the ids that the engine knows them by.
  #
  # The engine's copy is never edited. Changing an exported node raises its graph's revision, and the next run then
  # starts a new bridge.
  # @api private
  class Bridge
    # The up-to-date bridge of `graph`, which all sessions with this placement share.
    def self.of(graph, placement)
      bridge = graph.bridges[placement]
      return bridge if bridge&.current?

      graph.bridges[placement] = new(placement)
    end

    def self.clock = Process.clock_gettime(Process::CLOCK_MONOTONIC, :nanosecond)

    # @return [Native::Graph] the engine's copy, which also caches the plans
    attr_reader :native

    # @return [Hash] the engine's id for each exported tensor
    attr_reader :ids

    # @return [Integer] when it was made, by {Bridge.clock}
    attr_reader :made_at

    def initialize(placement)
      @made_at = Bridge.clock
      @native = Native::Graph.new
      @translation = Translation.new(placement)
      @ids = {}.compare_by_identity
      @nodes_by_id = []
      # Pairs of a graph and its revision at export. A node may read one of another graph, so there can be several.
      @revisions = []
    end

    # Whether every exported node is still as it was.
    def current?
      @revisions.all? { |graph, revision| graph.revision == revision }
    end

    # Makes this bridge, and any other of the same graphs, out of date.
    def invalidate
      @revisions.each { |graph, _revision| graph.revise }
    end

    # All sessions share one, because before Ruby 3.3 each WeakRef stays among its target's finalizers.
    def weak_reference
      @weak_reference ||= WeakRef.new(self)
    end

    # The engine's id for `tensor`, which is exported first if it has none.
    def id(tensor)
      @ids[tensor] ||= export_with_inputs(tensor.op)
    end

    def node(id) = @nodes_by_id.fetch(id)

    # For a node that Ruby runs: the nodes whose values the engine passes to it.
    def inputs(id) = @translation.ruby_op_inputs(node(id))

    private

    # Exports `root` and everything upstream, inputs first. It does not recurse, as a graph may be far deeper than
    # Ruby's stack. A node stays on `stack` until its inputs are done, and so comes to the top at most twice.
    def export_with_inputs(root)
      stack = [root]
      waiting_records = {}.compare_by_identity
      while (node = stack.last)
        next stack.pop if @ids.key?(node)

        track_revision(node.graph)
        second_visit = waiting_records.key?(node)
        record = waiting_records.delete(node) || @translation.record(node)
        missing_inputs = record.nodes.reject { |input| @ids.key?(input) }
        if missing_inputs.empty?
          export(node, record)
        else
          raise NodeErrors.about(node, :Value, "it depends on itself") if second_visit

          waiting_records[node] = record
          stack.concat(missing_inputs)
        end
      end
      @ids.fetch(root)
    end

    def track_revision(graph)
      return if @revisions.any? { |known, _revision| known.equal?(graph) }

      @revisions << [graph, graph.revision]
    end

    def export(node, record)
      node.exported = true
      id = send_record(record, node)
      # If two threads export a node at once, both go on with the first one's id.
      @ids[node] ||= id
    rescue TensorStream::ValueError => error
      raise NodeErrors.about(node, :Value, error.message), cause: nil
    end

    # Sends a record, after its helper records. All their ids lead back to `node`, so errors in any of them name it.
    def send_record(record, node)
      input_ids = record.inputs.map do |input|
        case input
        when nil then nil
        when Record then send_record(input, node)
        else @ids.fetch(input)
        end
      end
      id = @native.add(record.op, input_ids, record.options.flatten)
      @nodes_by_id[id] = node
      id
    end
  end
end
