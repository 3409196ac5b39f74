# frozen_string_literal: true

module TensorStreamRs
  module Patches
    # The first session's choice of evaluators is memoised for the whole process, and the sort by priority is broken.
    module EvaluatorChoice
      def get_evaluator_classes(names)
        forced = ENV["TENSOR_STREAM_EVALUATOR"].to_s
        # A program's own ops still need the Ruby evaluator.
        return [evaluator_named(forced), TensorStream::Evaluator::RubyEvaluator].uniq unless forced.empty?

        asked = Array(names).map { |name| evaluator_named(name) }
        asked.empty? ? TensorStream::Evaluator.default_evaluators : asked
      end

      private

      def evaluator_named(name)
        known = TensorStream::Evaluator.evaluators
        registered = known[name.to_s.delete_suffix("_evaluator")]
        return registered.fetch(:class) if registered

        class_name = camelize(name.to_s)
        if class_name.match?(/\A(?!Base)[A-Z]\w*Evaluator\z/) && TensorStream::Evaluator.const_defined?(class_name, false)
          return TensorStream::Evaluator.const_get(class_name, false)
        end

        raise TensorStream::ValueError, "unknown evaluator #{name.inspect}; known: #{known.keys.map { |key| "#{key}_evaluator" }.join(", ")}"
      end

      # The highest priority first, and among equals the latest.
      module Priorities
        def default_evaluators
          evaluators.values.sort_by.with_index { |entry, position| [entry[:index], position] }.reverse.map { |entry| entry[:class] }
        end
      end
    end
  end
end
