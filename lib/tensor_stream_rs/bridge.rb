# frozen_string_literal: true

require_relative "bridge/translation"

module TensorStreamRs
  # The nodes of a graph that runs have needed so far, as the engine knows them.
  # @api private
  class Bridge
    @epoch = 0

    class << self
      # Changes whenever an exported node does. A node may be in several bridges, and changes are rare.
      attr_reader :epoch

      def outdate_all = @epoch += 1

      def of(graph, placement)
        bridge = graph.bridges[placement]
        (bridge&.epoch == @epoch) ? bridge : graph.bridges[placement] = new(placement)
      end
    end

    attr_reader :epoch, :native, :ids

    def initialize(placement)
      @epoch = Bridge.epoch
      @native = Native::Graph.new
      @translation = Translation.new(placement)
      @ids = {}.compare_by_identity
      @nodes = []
    end

    def id(tensor) = @ids[tensor] || (@ids[tensor] = add(tensor.op))

    def node(id) = @nodes.fetch(id)

    # The nodes whose values a node gets when Ruby runs it.
    def inputs(id) = @translation.foreign_inputs(node(id))

    private

    # Inputs first, and with no recursion: a graph may be far deeper than the stack.
    def add(root)
      pending = [root]
      open = {}.compare_by_identity
      while (node = pending.last)
        next pending.pop if @ids.key?(node)

        met_before = open.key?(node)
        record = open[node] ||= @translation.record(node)
        missing = record.nodes.reject { |input| @ids.key?(input) }
        next emit(node, open.delete(node)) if missing.empty?
        raise Errors.about(node, :Value, "it depends on itself") if met_before

        pending.concat(missing)
      end
      @ids.fetch(root)
    end

    def emit(node, record)
      node.exported = true
      id = define(node, record)
      # If two threads export a node at once, both go on with the first one's.
      @ids[node] ||= id
    rescue TensorStream::ValueError => error
      raise Errors.about(node, :Value, error.message), cause: nil
    end

    def define(node, record)
      inputs = record.inputs.map { |input| input.is_a?(Record) ? define(node, input) : input && @ids.fetch(input) }
      @native.add(record.op, inputs, record.options).tap { |id| @nodes[id] = node }
    end
  end
end
