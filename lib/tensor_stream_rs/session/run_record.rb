# frozen_string_literal: true

module TensorStreamRs
  # Builds `Session#last_session_context`, in which TensorStream keeps every value of the last run. A plan keeps no
  # intermediate values, so one is computed again when it is asked for, unless it could come out differently.
  # @api private
  class RunRecord
    # @param last_run [Array] what {NativeRunner#run} kept
    # @param last_feeds [Native::LastFeeds]
    def initialize(placement, last_run, last_feeds)
      number, @route, @fetches, @results, keys_and_values, @clock, @observer = last_run
      @placement = placement
      @given = keys_and_values.to_a.each_slice(2).reject { |_key, value| value.nil? }
      @copies = last_feeds.of_run(number)
    end

    def to_h
      context = {_options: {feed_dict: @given.to_h}, profile: {step: 0, operations: {}}} #: context
      @given.each { |key, value| context[fed_node(key).name.to_sym] = value }
      @results&.each_with_index { |result, position| context[@fetches.fetch(position).op.name] = result }
      context.merge!(@observer.to_h) if @observer
      context.default_proc = ->(known, name) { fill_in(known, name) }
      context
    end

    private

    def fed_node(key) = Fetches.fed(key, @route.graph).op

    # @return [Hash] by node, the engine's copy of what it was fed, or the tensor that stood in for it
    def feeds
      @feeds ||= @given.each_with_index.with_object({}.compare_by_identity) do |((key, value), position), by_node|
        by_node[fed_node(key)] = @copies&.at(position) || value
      end
    end

    # @return [Object, nil] the value of the node with that name, if it can be had
    def fill_in(context, name)
      node = @route.graph.get_node(name) if name.is_a?(String)
      return unless node && @copies && @route.callbacks.bridge.current?
      return unless part_of_run?(node) && upstream([node]).all? { |source| repeatable?(source) }

      context[name] = compute(node)
    rescue TensorStream::TensorStreamError, TensorStream::Evaluator::EvaluatorExcecutionException
      nil # It is in a branch that was not taken.
    end

    # With the run's own settings and its own copy of the graph.
    def compute(node)
      options = Native::RunOptions.new(
        Native::Streams.new, Native::LastFeeds.new,
        as_tensors: false, observed: false, timed: false, optimized: true
      )
      @route.native_graph.run([node], feeds.flatten, @route.settings, options, @route.callbacks, 0).first
    end

    def part_of_run?(node)
      @nodes_of_run ||= upstream(@fetches.map(&:op)).to_set.compare_by_identity
      @nodes_of_run.include?(node)
    end

    # These nodes and all that they depend on, as far as the fed data.
    def upstream(nodes)
      reached = Traversal.postorder(nodes) do |node|
        sources = feeds.key?(node) ? [feeds[node]] : node.inputs.flatten
        sources.grep(TensorStream::Tensor).map(&:op)
      end
      reached.keys
    end

    # Whether running the node again gives what it gave, and has no side effect.
    def repeatable?(node)
      return true if feeds.key?(node)

      variable = variable_behind(node)
      return variable.version <= @clock if variable

      Native.pure_op?(node.operation.to_s) && @placement.native?(node) && !node.breakpoint
    end

    def variable_behind(node)
      return node.adjustable_value unless node.operation == :variable_v2

      Variables.of(node.graph).handle(node.options[:var_name])
    end
  end
end
