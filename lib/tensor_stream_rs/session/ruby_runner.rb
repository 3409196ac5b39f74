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
      @session.session_cache[:placement] ||= {}
      context = {_cache: @session.session_cache, _options: options.merge(@evaluator_options), profile: {step: 0, operations: {}}}
      options[:feed_dict]&.each_pair { |key, value| feed(context, Fetches.fed(key, fetches.first.graph).op, value) }
      @last_context = context
      fetches.map { |fetch| convert(copy(@session.delegate_to_evaluator(fetch, context, {}).to_ruby), fetch, options[:as]) }
    end

    def release = @last_context = nil

    private

    # A placeholder looks for its feed under a Symbol; any other node finds its result under a String.
    def feed(context, node, value)
      value = Tensor.new(value).to_a if NativeConstant.source?(value) && !value.is_a?(Array)
      value = value.op if value.is_a?(TensorStream::Tensor)
      return context[node.name.to_sym] = value if node.operation == :placeholder

      context[node.name] = value.is_a?(TensorStream::Tensor) ? @session.delegate_to_evaluator(value, context, {}).to_ruby : value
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
      return value if form.nil? || value.nil?

      tensor = Tensor.new(value, dtype: (:float64 if Inference::Types.float?(fetch.data_type)))
      (form == :numo) ? tensor.to_numo : tensor
    end
  end
end
