# frozen_string_literal: true

module TensorStreamRs
  # Builds `Session#last_session_context`, in which TensorStream keeps every value of the last run. A plan keeps no
  # intermediate values, so one is computed again when it is asked for, unless it could come out differently.
  # @api private
  class RunRecord
    # @param clock [Integer] `Native::Variable.clock` before the run
    def initialize(placement, fetches, results, feed_dict, clock, observer)
      @placement = placement
      @fetches = fetches
      @results = results
      @feed_dict = feed_dict
      @clock = clock
      @observer = observer
    end

    def to_h
      context = {_options: {feed_dict: @feed_dict}.compact, profile: {step: 0, operations: {}}} #: context
      feeds.each { |node, value| context[node.name.to_sym] = value }
      @results&.each_with_index { |result, position| context[@fetches.fetch(position).op.name] = result }
      context.merge!(@observer.to_h) if @observer
      context.default_proc = ->(known, name) { fill_in(known, name) }
      context
    end

    private

    def graph = @fetches.fetch(0).graph

    # @return [Hash] the fed values, by node
    def feeds
      @feeds ||= @feed_dict.to_h.each_with_object({}.compare_by_identity) do |(key, value), by_node|
        by_node[Fetches.fed(key, graph).op] = value
      end
    end

    # @return [Object, nil] the value of the node with that name, if it can be had
    def fill_in(context, name)
      node = graph.get_node(name) if name.is_a?(String)
      return unless node && part_of_run?(node)
      return unless upstream([node]).all? { |source| repeatable?(source) }

      context[name] = NativeRunner.new(nil, @placement, false).run([node], feeds, nil, false).first
    rescue TensorStream::TensorStreamError, TensorStream::Evaluator::EvaluatorExcecutionException
      nil # It is in a branch that was not taken.
    end

    def part_of_run?(node)
      @nodes_of_run ||= upstream(@fetches.map(&:op)).to_set.compare_by_identity
      @nodes_of_run.include?(node)
    end

    # These nodes and all that they depend on, as far as the feeds.
    def upstream(nodes)
      reached = Traversal.postorder(nodes) do |node|
        feeds.key?(node) ? [] : node.inputs.flatten.grep(TensorStream::Tensor).map(&:op)
      end
      reached.keys
    end

    # Whether running the node again gives what it gave, and has no side effect.
    def repeatable?(node)
      return true if feeds.key?(node)
      return unwritten_since_run?(node) if node.operation == :variable_v2

      Native.pure_op?(node.operation.to_s) && @placement.native?(node) && !node.breakpoint
    end

    def unwritten_since_run?(read)
      variable = Variables.of(read.graph).handle(read.options[:var_name])
      variable.version <= @clock
    end
  end
end
