# frozen_string_literal: true

module TensorStreamRs
  # `last_session_context`. A plan keeps no intermediate values, so they are computed again when they are asked for,
  # if nothing that they depend on was random or has changed.
  # @api private
  class RunRecord
    def initialize(placement, fetches, results, options, clock, observer)
      @placement = placement
      @fetches = fetches
      @results = results
      @options = options
      @clock = clock
      @observer = observer
    end

    def to_h
      context = {_options: @options, profile: {step: 0, operations: {}}}
      feeds.each { |node, value| context[node.name.to_sym] = value }
      @results&.zip(@fetches) { |result, fetch| context[fetch.op.name] = result }
      context.merge!(@observer.to_h) if @observer
      context.default_proc = ->(known, name) { recompute(name)&.then { |(value)| known[name] = value } }
      context
    end

    private

    def feeds
      @feeds ||= @options[:feed_dict].to_h.each_with_object({}.compare_by_identity) do |(key, value), all|
        all[Fetches.fed(key, @fetches.first.graph).op] = value
      end
    end

    def recompute(name)
      node = @fetches.first.graph.get_node(name) if name.is_a?(String)
      return unless node && (@ran ||= upstream(@fetches.map(&:op))).key?(node)
      return unless upstream([node]).each_key.all? { |source| repeatable?(source) }

      NativeRunner.new(nil, @placement, false).run([node], {feed_dict: feeds})
    rescue TensorStream::TensorStreamError, TensorStream::Evaluator::EvaluatorExcecutionException
      nil # It is in a branch that was not taken.
    end

    def upstream(pending)
      seen = {}.compare_by_identity
      while (node = pending.pop)
        next if seen.key?(node)

        seen[node] = true
        pending.concat(node.inputs.flatten.grep(TensorStream::Tensor).map(&:op)) unless feeds.key?(node)
      end
      seen
    end

    def repeatable?(node)
      return true if feeds.key?(node)
      return Variables.of(node.graph).handle(node.options[:var_name]).version <= @clock if node.operation == :variable_v2

      Native.pure_op?(node.operation.to_s) && @placement.native?(node) && !node.breakpoint
    end
  end
end
