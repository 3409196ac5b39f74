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
      @last = nil
    end

    def run(fetches, options)
      export = Export.of(fetches.first.graph, @placement)
      observer = Observer.new(options[:log_intermediates], @profile_enabled) if @profile_enabled || options[:log_intermediates]
      profiler = Profile.current
      mode = (options[:as] ? AS_TENSORS : 0) | (observer ? observer.mode : 0) | (profiler ? TIME : 0)
      clock = Native::Variable.clock
      results = export.native.run(ids(export, fetches), feeds(export, fetches, options[:feed_dict]), TensorStreamRs.native_settings, @streams, mode) do |event, id, payload|
        serve(export, event, id, payload, [observer, profiler].compact)
      end
      results = Fetches.map_tensors(results, &:to_numo) if options[:as] == :numo
      # A tensor that the session held during a collection would count as old, and its memory would be slow to return.
      @last = [fetches, (results.dup unless options[:as]), options, clock, observer]
      results
    end

    def explain(fetches, feed_dict)
      export = Export.of(fetches.first.graph, @placement)
      steps, peak_bytes, variable_bytes = export.native.explain(ids(export, fetches), feeds(export, fetches, feed_dict), TensorStreamRs.native_settings) do |event, id, payload|
        serve(export, event, id, payload, [])
      end
      Explanation.new(steps.map { |step| Step.from_native(export, step) }, peak_bytes, variable_bytes)
    end

    def last_context
      last = @last
      return last unless last.is_a?(Array)

      fetches, results, options, clock, observer = last
      @last = RunRecord.new(@placement, fetches, results, options, clock, observer).to_h
    end

    # Lets go of the last run and of its graph's plans.
    def release
      last = @last
      @last = nil
      last.first.first.graph.native_exports[@placement]&.native&.forget_plans if last.is_a?(Array)
      Native.release_idle_memory
    end

    private

    def ids(export, fetches) = fetches.map { |fetch| export.id(fetch) }

    def feeds(export, fetches, feed_dict)
      raise TensorStream::ValueError, "feed_dict must be a Hash, not #{feed_dict.class}" unless feed_dict.nil? || feed_dict.respond_to?(:each_pair)

      feeds = []
      feed_dict&.each_pair do |key, value|
        key = Fetches.fed(key, fetches.first.graph) unless key.is_a?(TensorStream::Tensor)
        if value.is_a?(TensorStream::Tensor)
          Fetches.check_substitute(key, value)
          feeds << ~export.id(key) << export.id(value)
        elsif !value.nil?
          feeds << export.id(key) << value
        end
      end
      feeds
    end

    def serve(export, event, id, payload, watchers)
      case event
      when :run then HostOps.run(@session, @placement, export.node(id), export.inputs(id), payload)
      when :observe then Observer.notify(export.node(id), payload, watchers.grep(Observer).first)
      when :fail then Errors.about(export.node(id), payload[0], payload[1])
      when :depart then Departures.warn_once(payload)
      when :timed then watchers.each { |watcher| watcher.add_timings(export, *payload) }
      end
    end
  end
end
