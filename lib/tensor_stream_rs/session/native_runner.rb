# frozen_string_literal: true

require_relative "host_ops"
require_relative "observer"
require_relative "run_record"

module TensorStreamRs
  # Runs a session's fetches on the engine. It keeps nothing of one run that another could see.
  # @api private
  class NativeRunner
    # The bits of the native call's mode.
    AS_TENSORS = 1
    OBSERVE = 2
    TIME = 4
    UNOPTIMIZED = 8

    def initialize(session, placement, profile_enabled)
      @session = session
      @placement = placement
      @profile_enabled = profile_enabled
      @streams = Native::Streams.new
      @exports = ObjectSpace::WeakMap.new
      @export = @last = nil
    end

    def run(fetches, options)
      export = Export.of(fetches[0].graph, @placement)
      @exports[export] = @export = export unless export == @export
      form = options[:as]
      observer = Observer.new(options[:log_intermediates], @profile_enabled) if @profile_enabled || options[:log_intermediates]
      profiler = Profile.current
      mode = (form ? AS_TENSORS : 0) | (observer ? observer.mode : 0) | (profiler ? TIME : 0)
      clock = Native::Variable.clock
      results = export.native.run(export.ids, fetches, Fetches.feeds(options[:feed_dict]), TensorStreamRs.native_settings, @streams, mode) do |event, id, payload|
        serve(export, fetches[0].graph, event, id, payload, observer, profiler)
      end
      results = Fetches.map_tensors(results, &:to_numo) if form == :numo
      # A tensor that the session held during a collection would count as old, and its memory would be slow to return.
      @last = [fetches, (results.dup unless form), options, clock, observer]
      results
    end

    def explain(fetches, feed_dict)
      export = Export.of(fetches[0].graph, @placement)
      steps, peak_bytes, variable_bytes = export.native.explain(export.ids, fetches, Fetches.feeds(feed_dict), TensorStreamRs.native_settings) do |event, id, payload|
        serve(export, fetches[0].graph, event, id, payload, nil, nil)
      end
      Explanation.new(steps.map { |step| Step.from_native(export, step) }, peak_bytes, variable_bytes)
    end

    def last_context
      last = @last
      return last unless last.is_a?(Array)

      fetches, results, options, clock, observer = last
      @last = RunRecord.new(@placement, fetches, results, options, clock, observer).to_h
    end

    # Lets go of the last run, and of the plans of every graph that it has run.
    def release
      @export = @last = nil
      @exports.keys.each { |export| export.native.forget_plans }
      Native.release_idle_memory
    end

    private

    def serve(export, graph, event, id, payload, observer, profiler)
      case event
      when :find then export.id(Fetches.fed(payload, graph))
      when :substitute then substitute(export, export.node(id), payload)
      when :run then HostOps.run(@session, @placement, export.node(id), export.inputs(id), payload)
      when :observe then Observer.notify(export.node(id), payload, observer)
      when :fail then Errors.about(export.node(id), payload[0], payload[1])
      when :depart then Departures.warn_once(payload)
      when :timed then [observer, profiler].each { |watcher| watcher&.add_timings(export, payload[0], payload[1]) }
      end
    end

    def substitute(export, node, value)
      return unless value.is_a?(TensorStream::Tensor)

      Fetches.check_substitute(node, value)
      export.id(value)
    end
  end
end
