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
      @callbacks = nil
      @last_run = nil
      @last_context = nil
      @invalidated_at = nil
    end

    # @param fetches [Array<TensorStream::Tensor>] at least one
    # @param options [Hash] those of `Session#run`
    # @return [Array] a value for each fetch
    def run(fetches, options)
      graph = fetches[0].graph
      callbacks = callbacks_for(graph)
      Lockstep.check(fetches) if graph.lockstep_verdicts

      form = options[:as]
      logging = options[:log_intermediates]
      observer = Observer.new(logging, @profile_enabled) if logging || @profile_enabled
      profiler = Profile.current
      if observer || profiler
        callbacks = RunCallbacks.new(@session, @placement, graph, callbacks.bridge, observer, profiler)
        run_options = native_options(form, observer, profiler)
      else
        run_options = @plain_options[form] ||= native_options(form, nil, nil)
      end

      clock = Native::Variable.clock
      feeds = Fetches.feeds(options[:feed_dict])
      results = callbacks.bridge.native.run(fetches, feeds, graph.native_settings, run_options, callbacks)
      results = Fetches.map_tensors(results, &:to_numo) if form == :numo

      # A tensor that the session held during a collection would be promoted to the old generation and freed late.
      kept_results = results.dup unless form
      # The arguments of a {RunRecord}. Making one in every run would slow the smallest runs.
      @last_run = [fetches, kept_results, options, clock, observer]
      @last_context = nil
      results
    end

    def explain(fetches, feed_dict)
      graph = fetches[0].graph
      callbacks = callbacks_for(graph)
      bridge = callbacks.bridge
      feeds = Fetches.feeds(feed_dict)
      descriptions, peak_bytes, variable_bytes = bridge.native.explain(fetches, feeds, graph.native_settings, callbacks)
      steps = descriptions.map { |description| Step.from_native(bridge, description) }
      Explanation.new(steps, peak_bytes, variable_bytes)
    end

    def reseed(seed) = @streams.reseed(seed)

    def last_context
      last_run = @last_run
      return unless last_run

      @last_context ||= RunRecord.new(@placement, *last_run).to_h
    end

    # Drops the plans of the graphs that it has run. Any other graph loses its older plans when it is first run here.
    def invalidate_plans
      live_bridges.each(&:invalidate)
      @invalidated_at = Bridge.clock
    end

    # Releases the last run's results, and the plans of every graph that it has run.
    def release
      @callbacks = nil
      @last_run = nil
      @last_context = nil
      live_bridges.each { |bridge| bridge.native.forget_plans }
      Native.release_idle_memory
    end

    private

    # Those of the last run serve again, unless the graph is another one or has changed.
    def callbacks_for(graph)
      bridge = Bridge.of(graph, @placement)
      known = @callbacks
      return known if known && known.bridge == bridge

      invalidated_at = @invalidated_at
      if invalidated_at && invalidated_at > bridge.made_at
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
