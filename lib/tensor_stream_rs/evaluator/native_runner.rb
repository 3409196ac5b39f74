# frozen_string_literal: true

module TensorStreamRs
  # Runs a session's fetches on the engine. Concurrent runs share no state through it.
  # @api private
  class NativeRunner
    def initialize(session, placement, profile_enabled)
      @session = session
      @placement = placement
      @profile_enabled = profile_enabled
      @streams = Native::Streams.new
      @plain_options = {}
      @bridges = Set.new.compare_by_identity
      @prune_above = 16
      @callbacks = @last = @invalidated_at = nil
    end

    def run(fetches, options)
      callbacks = callbacks_for(fetches[0].graph)
      Lockstep.check(fetches) if fetches[0].graph.lockstep_verdicts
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
      results = callbacks.bridge.native.run(fetches, Fetches.feeds(options[:feed_dict]), fetches[0].graph.native_settings, run_options, callbacks)
      results = Fetches.map_tensors(results, &:to_numo) if form == :numo
      # A tensor that the session held during a collection would be promoted to the old generation and freed late.
      @last = [fetches, (results.dup unless form), options, clock, observer]
      results
    end

    def explain(fetches, feed_dict)
      callbacks = callbacks_for(fetches[0].graph)
      bridge = callbacks.bridge
      steps, peak_bytes, variable_bytes = bridge.native.explain(fetches, Fetches.feeds(feed_dict), fetches[0].graph.native_settings, callbacks)
      Explanation.new(steps.map { |step| Step.from_native(bridge, step) }, peak_bytes, variable_bytes)
    end

    def reseed(seed) = @streams.reseed(seed)

    def last_context
      last = @last
      return last unless last.is_a?(Array)

      fetches, results, options, clock, observer = last
      @last = RunRecord.new(@placement, fetches, results, options, clock, observer).to_h
    end

    # Drops the plans of the graphs that it has run. Any other graph loses its older plans when this session first runs it.
    def invalidate_plans
      live_bridges.each(&:invalidate)
      @invalidated_at = Bridge.clock
    end

    # Releases the last run's results, and the plans of every graph that it has run.
    def release
      @callbacks = @last = nil
      live_bridges.each { |bridge| bridge.native.forget_plans }
      Native.release_idle_memory
    end

    private

    def callbacks_for(graph)
      bridge, known = Bridge.of(graph, @placement), @callbacks
      return known if known && known.bridge == bridge

      if @invalidated_at&.>(bridge.made_at)
        bridge.invalidate
        bridge = Bridge.of(graph, @placement)
      end
      remember(bridge)
      @callbacks = RunCallbacks.new(@session, @placement, graph, bridge)
    end

    # Weakly, so that a session keeps no graph alive. Dead references are pruned each time the set doubles.
    def remember(bridge)
      return unless @bridges.add?(bridge.weak_reference) && @bridges.size > @prune_above

      @bridges = Set.new.compare_by_identity.merge(@bridges.to_a.select(&:weakref_alive?))
      @prune_above = 2 * @bridges.size
    end

    def live_bridges
      @bridges.to_a.filter_map do |reference|
        reference.__getobj__
      rescue WeakRef::RefError
        nil
      end
    end

    # TensorStream's profile is by node, so no node may be fused or folded away.
    def native_options(form, observer, profiler)
      timed = profiler || @profile_enabled
      Native::RunOptions.new(@streams, as_tensors: form, observed: observer, timed:, optimized: !@profile_enabled)
    end
  end
end
