# frozen_string_literal: true

module TensorStreamRs
  # What is known about each op's result while the graph is being built: its shape, right or unknown, and its type.
  # @api private
  module Inference
    Rule = Struct.new(:shape, :type, :outputs)

    @rules = {}

    # Declares the result of some ops.
    #
    # @param type [Symbol, Proc, nil] a type, a block like the shape's, or nil for the first input's type
    # @param outputs [Boolean] whether the op has several outputs; `Operands#output` then says which is wanted
    # @param traits [Hash] any {Traits} of the ops
    # @yieldparam op [Operands]
    # @yieldreturn [Array<Integer, nil>, nil] the shape, with nil for what is unknown. For operands that no run could
    #   accept, the block calls {Operands#refuse}.
    def self.define(*operations, type: nil, outputs: false, **traits, &shape)
      Traits.define(*operations, **traits)
      operations.each { |operation| @rules[operation] = Rule.new(shape, type, outputs) }
    end

    # Declares ops whose inputs broadcast against each other.
    def self.elementwise(*operations, type: Types::PROMOTED, **traits)
      define(*operations, type:, broadcasts: true, **traits) do |op|
        op.broadcast(op.inputs.each_index, "the shapes do not broadcast")
      end
    end

    def self.defines?(operation) = @rules.key?(operation)

    def self.outputs?(operation) = @rules[operation]&.outputs || false

    # @return [TensorStream::TensorShape]
    def self.shape(node)
      op = operands(node)
      rule = @rules[op.operation]
      dims = catch(:unknown) { rule.shape&.call(op) } if rule && rule.outputs == !op.output.nil?
      ((dims && op.provisional?) ? ProvisionalShape : TensorStream::TensorShape).new(dims)
    rescue Mismatch => mismatch
      ImpossibleShape.new(mismatch.message)
    end

    # @return [Symbol, nil] nil leaves the choice to TensorStream
    def self.type(node)
      op = operands(node)
      type = @rules[op.operation]&.type
      type.is_a?(Proc) ? catch(:unknown) { type.call(op) } : type
    end

    # Infers the shape of `node` again.
    def self.refresh(node)
      node.shape = defines?(node.operation) ? shape(node) : TensorStream::TensorShape.new(TensorStream::InferShape.infer_shape(node))
      node.rank = node.shape.rank
    end

    # Gives a variable's op the shape that was declared for it.
    def self.declare(node, shape)
      node.shape = ProvisionalShape.new(Dims.from(shape))
      node.rank = node.shape.rank
    end

    # An `index` that reads one output of several is described by the op that made them.
    def self.operands(node)
      return Operands.new(node) unless node.operation == :index

      maker = node.inputs[0]
      maker = maker.inputs[0] while maker&.operation == :identity
      output = node.inputs[1]&.const_value
      (maker && outputs?(maker.operation) && output.is_a?(Integer)) ? Operands.new(maker, output) : Operands.new(node)
    end
    private_class_method :operands
  end
end
