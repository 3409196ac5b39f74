# frozen_string_literal: true

require_relative "observer"
require_relative "run_callbacks"
require_relative "run_record"

module TensorStreamRs
  # Runs a session's fetches on the engine. It keeps nothing of one run that another could see.
  # @api private
  class NativeRunner
    def initialize(session, placement, profile_enabled)
      @session = session
      @placement = placement
      @profile_enabled = profile_enabled
      @streams = Native::Streams.new
      @plain_options = {}
      @bridges = ObjectSpace::WeakMap.new
      @callbacks = @last = nil
    end

    def run(fetches, options)
      callbacks = callbacks_for(fetches[0].graph)
      form = options[:as]
      observer = Observer.new(options[:log_intermediates], @profile_enabled) if @profile_enabled || options[:log_intermediates]
      profiler = Profile.current
      if observer || profiler
        callbacks = RunCallbacks.new(@session, @placement, fetches[0].graph, callbacks.bridge, observer, profiler)
        run_options = native_options(form, observer, profiler)
      else
        run_options = @plain_options[form] ||= native_options(form, nil, nil)
      end
      clock = Native::Variable.clock
      results = callbacks.bridge.native.run(fetches, Fetches.feeds(options[:feed_dict]), TensorStreamRs.native_settings, run_options, callbacks)
      results = Fetches.map_tensors(results, &:to_numo) if form == :numo
      # A tensor that the session held during a collection would count as old, and its memory would be slow to return.
      @last = [fetches, (results.dup unless form), options, clock, observer]
      results
    end

    def explain(fetches, feed_dict)
      callbacks = callbacks_for(fetches[0].graph)
      bridge = callbacks.bridge
      steps, peak_bytes, variable_bytes = bridge.native.explain(fetches, Fetches.feeds(feed_dict), TensorStreamRs.native_settings, callbacks)
      Explanation.new(steps.map { |step| Step.from_native(bridge, step) }, peak_bytes, variable_bytes)
    end

    def last_context
      last = @last
      return last unless last.is_a?(Array)

      fetches, results, options, clock, observer = last
      @last = RunRecord.new(@placement, fetches, results, options, clock, observer).to_h
    end

    # Lets go of the last run, and of the plans of every graph that it has run.
    def release
      @callbacks = @last = nil
      @bridges.keys.each { |bridge| bridge.native.forget_plans }
      Native.release_idle_memory
    end

    private

    def callbacks_for(graph)
      bridge, known = Bridge.of(graph, @placement), @callbacks
      return known if known&.bridge == bridge

      @bridges[bridge] = bridge
      @callbacks = RunCallbacks.new(@session, @placement, graph, bridge)
    end

    # TensorStream's profile is by node, so no node may be fused or folded away.
    def native_options(form, observer, profiler)
      timed = profiler || @profile_enabled
      Native::RunOptions.new(@streams, as_tensors: form, observed: observer, timed:, optimized: !@profile_enabled)
    end
  end
end
