# frozen_string_literal: true

module TensorStreamRs
  # Turns the engine's kinds of failure into exceptions.
  # @api private
  module Errors
    CLASSES = {
      InvalidArgument: TensorStream::InvalidArgumentError,
      Limit: LimitError,
      Format: FormatError,
      UnsupportedType: FormatError,
      Internal: InternalError
    }.freeze

    # Only a failure of a graph's node is an execution exception; elsewhere the caller's value was at fault.
    def self.build(kind, message, node = nil)
      return CLASSES.fetch(kind, TensorStream::ValueError).new(message) unless kind == :Execution && node

      cause = TensorStream::ValueError.new(message)
      TensorStream::Evaluator::EvaluatorExcecutionException.new(cause, node).exception(message)
    end

    def self.check_name(name)
      if name && !name.is_a?(String) && !name.is_a?(Symbol)
        raise TensorStream::ValueError, "a name must be a String or a Symbol, not #{name.class}"
      end
    end
  end
end
