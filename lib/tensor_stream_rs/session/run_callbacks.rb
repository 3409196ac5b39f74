# frozen_string_literal: true

require_relative "host_ops"

module TensorStreamRs
  # What the engine asks of Ruby during a run. Nodes are named by their ids in the export.
  # @api private
  class RunCallbacks
    attr_reader :export, :ids

    def initialize(session, placement, graph, export, observer = nil, profiler = nil)
      @session = session
      @placement = placement
      @graph = graph
      @export = export
      @ids = export.ids
      @observer = observer
      @profiler = profiler
    end

    def find(tensor) = @export.id(Fetches.fed(tensor, @graph))

    def substitute(id, value)
      return unless value.is_a?(TensorStream::Tensor)

      Fetches.check_substitute(@export.node(id), value)
      @export.id(value)
    end

    def run(id, inputs) = HostOps.run(@session, @placement, @export.node(id), @export.inputs(id), inputs)

    def observe(id, values) = Observer.notify(@export.node(id), values, @observer)

    def error_for(id, kind, message) = Errors.about(@export.node(id), kind, message)

    def differs(difference) = Departures.warn_once(difference)

    def add_timings(totals, events) = [@observer, @profiler].each { |watcher| watcher&.add_timings(@export, totals, events) }
  end
end
