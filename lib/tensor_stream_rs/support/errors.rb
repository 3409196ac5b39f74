# frozen_string_literal: true

module TensorStreamRs
  # Builds exceptions from the engine's kinds of failure, such as `:Limit`. The extension calls {build} too.
  # @api private
  module Errors
    CLASSES = {
      InvalidArgument: TensorStream::InvalidArgumentError,
      Limit: LimitError,
      Format: FormatError,
      UnsupportedType: FormatError,
      Internal: InternalError
    }.freeze

    # @param node [TensorStream::Operation, nil] the node that failed, if any
    def self.build(kind, message, node = nil)
      # TensorStream's execution exception needs a node. Without one, the caller's value was at fault.
      return execution_error(message, node) if kind == :Execution && node

      CLASSES.fetch(kind, TensorStream::ValueError).new(message)
    end

    def self.execution_error(message, node)
      wrapped = TensorStream::ValueError.new(message)
      TensorStream::Evaluator::EvaluatorExcecutionException.new(wrapped, node).exception(message)
    end
    private_class_method :execution_error

    # What a message calls a value of the wrong class: "an Array", "a String" or "nil".
    def self.kind_of(value)
      return "nil" if value.nil?

      name = value.class.to_s
      name.start_with?(/[AEIOU]/) ? "an #{name}" : "a #{name}"
    end

    # Checks the `name:` of an op.
    def self.check_name(name)
      return if !name || name.is_a?(String) || name.is_a?(Symbol)

      raise TensorStream::ValueError, "a name must be a String or a Symbol, not #{name.class}"
    end
  end
end
