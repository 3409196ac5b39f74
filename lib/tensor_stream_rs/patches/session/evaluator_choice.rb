# frozen_string_literal: true

module TensorStreamRs
  module Patches
    # TensorStream memoises the first session's choice of evaluators for the whole process, so later sessions cannot
    # choose others.
    module EvaluatorChoice
      CLASS_NAME = /\A(?!Base)[A-Z]\w*Evaluator\z/

      def get_evaluator_classes(names)
        forced = ENV["TENSOR_STREAM_EVALUATOR"].to_s
        # A program's own ops still need the Ruby evaluator.
        return [evaluator_named(forced), TensorStream::Evaluator::RubyEvaluator].uniq unless forced.empty?

        chosen = Array(names).map { |name| evaluator_named(name) }
        chosen.empty? ? TensorStream::Evaluator.default_evaluators : chosen
      end

      private

      # @param name [Symbol, String] such as `:rust` or `:rust_evaluator`
      def evaluator_named(name)
        registry = TensorStream::Evaluator.evaluators
        entry = registry[name.to_s.delete_suffix("_evaluator")]
        return entry.fetch(:class) if entry

        # TensorStream also finds a class that was never registered.
        class_name = camelize(name.to_s)
        if class_name.match?(CLASS_NAME) && TensorStream::Evaluator.const_defined?(class_name, false)
          return TensorStream::Evaluator.const_get(class_name, false)
        end

        known = registry.keys.map { |key| "#{key}_evaluator" }
        raise TensorStream::ValueError, "unknown evaluator #{name.inspect}; known: #{known.join(", ")}"
      end
    end

    # TensorStream's sort of the evaluators by priority is broken.
    module EvaluatorPriorities
      # The highest priority first, and among equals the one registered last.
      def default_evaluators
        ascending = evaluators.values.sort_by.with_index { |entry, position| [entry[:index], position] }
        ascending.reverse.map { |entry| entry[:class] }
      end
    end
  end
end
