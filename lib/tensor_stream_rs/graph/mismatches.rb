# frozen_string_literal: true

module TensorStreamRs
  # Describes a shape mismatch that was found while a node was built, such as a [2, 3] matrix times a [4, 5].
  # @api private
  module Mismatches
    # @return [String, nil] what is wrong with the operands of `node`, if that is certain
    def self.of(node)
      shape = node.shape
      return unless shape.is_a?(Inference::ImpossibleShape) && certain?(node)

      shapes = node.inputs.compact.map { |input| input.shape.shape&.inspect || "?" }
      "#{shape.problem}; the operands have shapes #{shapes.join(", ")}"
    end

    # TensorStream only guesses the shape of a user's own op, and so of everything after one.
    def self.certain?(node)
      upstream = Traversal.postorder([node]) { |reader| Readers.sources(reader) }
      upstream.each_key.all? { |source| Inference.defines?(source.operation) }
    end
    private_class_method :certain?
  end
end
