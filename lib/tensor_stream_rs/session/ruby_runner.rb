# frozen_string_literal: true

module TensorStreamRs
  # Runs a session that does not list the Rust evaluator, by TensorStream's own protocol.
  # @api private
  class RubyRunner
    attr_reader :last_context

    def initialize(session, evaluator_options)
      @session = session
      @evaluator_options = evaluator_options
    end

    # A context is the Hash in which an evaluator keeps one run's values. It knows nodes by name, and names repeat
    # from graph to graph, so each graph gets its own.
    def run(fetches, feed_dict, as, log_intermediates)
      options = {feed_dict:, as:, log_intermediates:}.compact
      main_graph = fetches.fetch(0).graph
      graphs = fetches.map(&:graph).uniq
      contexts = graphs.to_h { |graph| [graph, new_context(graph, main_graph, options)] }
      @last_context = contexts.fetch(main_graph)

      results = fetches.map do |fetch|
        value = evaluate(fetch, contexts.fetch(fetch.graph))
        convert(value, fetch, as)
      end
      if log_intermediates
        contexts.each { |graph, context| context[:compute_history] = history(graph, context) }
      end
      results
    end

    def reseed(_seed)
      raise TensorStream::ValueError, "reseed needs the Rust evaluator"
    end

    # It has no plans.
    def invalidate_plans = nil

    def release
      @last_context = nil
    end

    private

    # @param main_graph [TensorStream::Graph] where the feeds that are given by name are looked up
    def new_context(graph, main_graph, options)
      @session.session_cache[:placement] ||= {}
      context = {
        _cache: @session.session_cache,
        _options: options.merge(@evaluator_options),
        profile: {step: 0, operations: {}}
      }
      feeds_in_order(options[:feed_dict], main_graph).each do |node, value|
        feed(context, node, value) if node.graph.equal?(graph)
      end
      context
    end

    # Pairs of a node and its value. Values that are tensors come last, as evaluating them may need the others.
    def feeds_in_order(feed_dict, graph)
      keys_and_values = Fetches.feeds(feed_dict) || [] #: Array[untyped]
      pairs = keys_and_values.each_slice(2).map do |slice|
        key, value = slice #: [untyped, untyped]
        [Fetches.fed(key, graph).op, value] #: [TensorStream::Operation, untyped]
      end
      tensors, data = pairs.partition { |_node, value| value.is_a?(TensorStream::Tensor) }
      data + tensors
    end

    def evaluate(tensor, context)
      @session.delegate_to_evaluator(tensor, context, {}).to_ruby
    end

    def feed(context, node, value)
      if value.is_a?(TensorStream::Tensor)
        Fetches.check_substitute(node, value)
        value = evaluate(value, context)
      end
      value = Tensor.new(value).to_a if NativeConstant.source?(value) && !value.is_a?(Array)
      context[feed_key(node, value)] = copy(value)
    end

    # Any node finds a result that it already has under its name. A placeholder also looks for a feed under that name
    # as a Symbol, but takes `false` there for a missing feed.
    def feed_key(node, value)
      (node.operation == :placeholder && value != false) ? node.name.to_sym : node.name
    end

    def history(graph, context)
      context.filter_map do |name, value|
        node = graph.get_node(name) if name.is_a?(String)
        Observer.entry(node, TensorStream.shape_eval(value), copy(value)) if node
      end
    end

    # The evaluator returns its constants' own Arrays, which a caller could otherwise change.
    def copy(value)
      case value
      when Array, TensorStream::Evaluator::OutputGroup then value.to_a.map { |item| copy(item) }
      when String then value.dup
      else value
      end
    end

    # @param form [Symbol, nil] the `as:` of the run
    def convert(value, fetch, form)
      return copy(value) if form.nil? || value.nil?

      if value.is_a?(TensorStream::Evaluator::OutputGroup)
        return value.outputs.map { |output| convert(output, nil, form) }
      end

      dtype = :float64 if Inference::Types.float?(fetch&.data_type)
      tensor = Tensor.new(value, dtype:)
      (form == :numo) ? tensor.to_numo : tensor
    end
  end
end
