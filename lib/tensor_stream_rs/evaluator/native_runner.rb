# frozen_string_literal: true

module TensorStreamRs
  # Runs one session's fetches on the engine. Several threads may call {#run} at once.
  # @api private
  class NativeRunner
    def initialize(session, placement, profile_enabled)
      @session = session
      @placement = placement
      @profile_enabled = profile_enabled
      @random_streams = Native::Streams.new
      @used_bridges = UsedBridges.new

      # Caches, so that a repeated run builds neither again.
      @route = nil
      @options_by_result_format = {}

      @runs = 0
      @last_run = nil
      @last_feeds = Native::LastFeeds.new
      @last_context = nil
      @invalidated_at = nil
    end

    # A whole small run takes about 2 microseconds, so even one more method call or object shows here.
    # @param fetches [Array<TensorStream::Tensor>] at least one
    # @param result_format [Symbol, nil] `as:` of `Session#run`
    # @param logging [Boolean, nil] its `log_intermediates:`
    # @return [Array] a value for each fetch
    def run(fetches, feed_dict, result_format, logging)
      graph = fetches[0].graph
      route = @route
      route = find_route(graph) unless route && route.graph == graph && route.changes == Changes.count
      callbacks = route.callbacks
      Lockstep.check(fetches) if graph.lockstep_verdicts # Only a distributed graph has any.

      # A run that is logged or profiled needs callbacks and options of its own.
      observer = Observer.new(logging, @profile_enabled) if logging || @profile_enabled
      profiler = Profile.current
      if observer || profiler
        callbacks = RunCallbacks.new(@session, @placement, graph, callbacks.bridge, observer, profiler)
        run_options = native_options(result_format, observer, profiler)
      else
        run_options = @options_by_result_format[result_format] ||= native_options(result_format, nil, nil)
      end

      number = @runs += 1
      variable_clock = Native::Variable.clock
      feeds = Fetches.feeds(feed_dict)
      results = route.native_graph.run(fetches, feeds, route.settings, run_options, callbacks, number)
      results = Fetches.map_tensors(results, &:to_numo) if result_format == :numo

      # Keep what a {RunRecord} needs, which is built only if someone asks for the last context. Native results
      # are left out: one that survived a garbage collection here would join the old generation, and be freed late.
      kept_results = results.dup unless result_format
      @last_run = [number, route, fetches, kept_results, feeds, variable_clock, observer]
      @last_context = nil
      results
    end

    # Plans a run without running it.
    # @return [Explanation]
    def explain(fetches, feed_dict)
      route = find_route(fetches[0].graph)
      callbacks = route.callbacks
      feeds = Fetches.feeds(feed_dict)
      descriptions, peak_bytes, variable_bytes = route.native_graph.explain(fetches, feeds, route.settings, callbacks)
      steps = descriptions.map { |description| Step.from_native(callbacks.bridge, description) }
      Explanation.new(steps, peak_bytes, variable_bytes)
    end

    def reseed(seed) = @random_streams.reseed(seed)

    # @return [Hash, nil] what `Session#last_session_context` gives
    def last_context
      last_run = @last_run
      return unless last_run

      @last_context ||= RunRecord.new(@placement, last_run, @last_feeds).to_h
    end

    # Makes later runs export and plan their graphs afresh. Graphs that this runner has not met yet are caught by
    # the time, in {#bridge_for}.
    def invalidate_plans
      @used_bridges.alive.each(&:invalidate)
      @invalidated_at = Bridge.clock
    end

    # Frees the last run's feeds and results, and the plans of every graph that it has run.
    def release
      @route = nil
      @last_run = nil
      @last_feeds.clear
      @last_context = nil
      @used_bridges.alive.each { |bridge| bridge.native.forget_plans }
      Native.release_idle_memory
    end

    private

    def find_route(graph)
      changes = Changes.count # Read first, as another thread may make a change meanwhile.
      bridge = bridge_for(graph)
      @route = Route.new(graph, changes, RunCallbacks.new(@session, @placement, graph, bridge))
    end

    def bridge_for(graph)
      bridge = Bridge.of(graph, @placement)
      invalidated_at = @invalidated_at
      if invalidated_at && invalidated_at > bridge.made_at
        bridge.invalidate
        bridge = Bridge.of(graph, @placement)
      end
      @used_bridges.add(bridge)
      bridge
    end

    def native_options(result_format, observer, profiler)
      Native::RunOptions.new(
        @random_streams,
        @last_feeds,
        as_tensors: result_format,
        observed: observer,
        timed: profiler || @profile_enabled,
        # TensorStream's profile has a row for each node, so no node may be fused or folded away.
        optimized: !@profile_enabled
      )
    end
  end
end
