# frozen_string_literal: true

module TensorStreamRs
  # What a session needs to run one graph on the engine. Looking it up takes a sixth of a small run, so a runner keeps
  # the last one while {Changes.count} stays at `changes`.
  # @api private
  class Route
    attr_reader :graph, :changes, :callbacks, :native_graph, :settings

    def initialize(graph, changes, callbacks)
      @graph = graph
      @changes = changes
      @callbacks = callbacks
      @native_graph = callbacks.bridge.native
      @settings = graph.native_settings
    end
  end
end
