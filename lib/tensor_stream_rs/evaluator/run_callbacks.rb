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

    # The id of a fetch or of a key of `feed_dict` that is not in `ids` yet.
    def find(tensor) = @bridge.id(Fetches.fed(tensor, @graph))

    # The id of a feed's value, if that is a tensor of the graph.
    def substitute(id, value)
      return unless value.is_a?(TensorStream::Tensor)

      Fetches.check_substitute(@bridge.node(id), value)
      @bridge.id(value)
    end

    # Runs a node that belongs to Ruby.
    def run(id, inputs) = RubyOps.run(@session, @placement, @bridge.node(id), @bridge.inputs(id), inputs)

    # Takes a node's result, for a breakpoint or `log_intermediates`.
    def observe(id, values) = Observer.notify(@bridge.node(id), values, @observer)

    # The exception for a node's failure.
    def error_for(id, kind, message) = NodeErrors.about(@bridge.node(id), kind, message)

    def add_timings(totals, events)
      @observer&.add_timings(@bridge, totals, events)
      @profiler&.add_timings(@bridge, totals, events)
    end
  end
end
