# frozen_string_literal: true

module TensorStreamRs
  # The methods that the engine calls during a run (see ext/tensor_stream_rs/src/callbacks.rs). An `id` is the number
  # that the {Bridge} gave a node.
  # @api private
  class RunCallbacks
    attr_reader :bridge

    def initialize(session, placement, graph, bridge, observer = nil, profiler = nil)
      @session = session
      @placement = placement
      @graph = graph
      @bridge = bridge
      @ids = bridge.ids # The engine reads this Hash directly, and calls {#find} only for what it lacks.
      @observer = observer
      @profiler = profiler
    end

    # The id of a fetch or of a key of `feed_dict`, which is exported if need be.
    def find(tensor_or_name)
      tensor = Fetches.fed(tensor_or_name, @graph)
      @bridge.id(tensor)
    end

    # A feed's value may itself be a tensor of the graph, which then stands in for the node `id`.
    # @return [Integer, nil] the id of that tensor; nil if the value is data
    def substitute(id, value)
      return unless value.is_a?(TensorStream::Tensor)

      Fetches.check_substitute(@bridge.node(id), value)
      @bridge.id(value)
    end

    # Runs a node whose op is written in Ruby.
    def run(id, input_values)
      RubyOps.run(@session, @placement, @bridge.node(id), @bridge.inputs(id), input_values)
    end

    # Receives a node's result, for a breakpoint or `log_intermediates`.
    def observe(id, values)
      Observer.notify(@bridge.node(id), values, @observer)
    end

    # The exception to raise for a node's failure.
    def error_for(id, kind, message)
      NodeErrors.about(@bridge.node(id), kind, message)
    end

    # Receives the kernels' times, at the end of a profiled run.
    def add_timings(totals, events)
      @observer&.add_timings(@bridge, totals, events)
      @profiler&.add_timings(@bridge, totals, events)
    end
  end
end
