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

    def run(fetches, options)
      # A context knows nodes by name, and names repeat from graph to graph.
      contexts = fetches.map(&:graph).uniq.to_h { |graph| [graph, start(graph, fetches.first.graph, options)] }
      @last_context = contexts[fetches.first.graph]
      results = fetches.map { |fetch| convert(evaluate(fetch, contexts[fetch.graph]), fetch, options[:as]) }
      contexts.each { |graph, context| context[:compute_history] = history(graph, context) } if options[:log_intermediates]
      results
    end

    def reseed(_seed) = raise(TensorStream::ValueError, "reseed needs the Rust evaluator")

    def invalidate_plans = nil

    def release = @last_context = nil

    private

    def start(graph, graph_of_names, options)
      @session.session_cache[:placement] ||= {}
      context = {_cache: @session.session_cache, _options: options.merge(@evaluator_options), profile: {step: 0, operations: {}}}
      feeds = Fetches.feeds(options[:feed_dict]).to_a.each_slice(2).map { |key, value| [Fetches.fed(key, graph_of_names).op, value] }
      # Tensors last, as they may need the other feeds.
      feeds.partition { |_, value| !value.is_a?(TensorStream::Tensor) }.flatten(1).each do |node, value|
        feed(context, node, value) if node.graph.equal?(graph)
      end
      context
    end

    def evaluate(tensor, context) = @session.delegate_to_evaluator(tensor, context, {}).to_ruby

    # A placeholder looks for its feed under a Symbol, and loses a false one. Any node finds its result under a String.
    def feed(context, node, value)
      if value.is_a?(TensorStream::Tensor)
        Fetches.check_substitute(node, value)
        value = evaluate(value, context)
      end
      value = Tensor.new(value).to_a if NativeConstant.source?(value) && !value.is_a?(Array)
      context[(node.operation == :placeholder && value != false) ? node.name.to_sym : node.name] = copy(value)
    end

    def history(graph, context)
      context.filter_map do |name, value|
        node = graph.get_node(name) if name.is_a?(String)
        Observer.entry(node, TensorStream.shape_eval(value), copy(value)) if node
      end
    end

    # The evaluator hands out its constants' own Arrays.
    def copy(value)
      case value
      when Array, TensorStream::Evaluator::OutputGroup then value.to_a.map { |item| copy(item) }
      when String then value.dup
      else value
      end
    end

    def convert(value, fetch, form)
      return copy(value) if form.nil? || value.nil?
      return value.outputs.map { |output| convert(output, nil, form) } if value.is_a?(TensorStream::Evaluator::OutputGroup)

      tensor = Tensor.new(value, dtype: (:float64 if Inference::Types.float?(fetch&.data_type)))
      (form == :numo) ? tensor.to_numo : tensor
    end
  end
end
