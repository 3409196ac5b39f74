# frozen_string_literal: true

module TensorStreamRs
  # What the engine asks of Ruby during a run. Nodes are named by their ids in the bridge.
  # @api private
  class RunCallbacks
    attr_reader :bridge, :ids

    def initialize(session, placement, graph, bridge, observer = nil, profiler = nil)
      @session = session
      @placement = placement
      @graph = graph
      @bridge = bridge
      @ids = bridge.ids
      @observer = observer
      @profiler = profiler
    end

    def find(tensor) = @bridge.id(Fetches.fed(tensor, @graph))

    def substitute(id, value)
      return unless value.is_a?(TensorStream::Tensor)

      Fetches.check_substitute(@bridge.node(id), value)
      @bridge.id(value)
    end

    def run(id, inputs) = RubyOps.run(@session, @placement, @bridge.node(id), @bridge.inputs(id), inputs)

    def observe(id, values) = Observer.notify(@bridge.node(id), values, @observer)

    def error_for(id, kind, message) = NodeErrors.about(@bridge.node(id), kind, message)

    def add_timings(totals, events) = [@observer, @profiler].each { |watcher| watcher&.add_timings(@bridge, totals, events) }
  end
end
