# frozen_string_literal: true

module TensorStreamRs
  # Static inference: the shape and the element type of each op's result, as far as they are known while the graph
  # is being built. A static shape may be unknown, but never wrong. The files in ops/ define the rules.
  # @api private
  module Inference
    Rule = Struct.new(:shape, :type, :several_outputs)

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

    # Whether the op has several outputs.
    def self.outputs?(operation) = @rules[operation]&.several_outputs || false

    # @return [TensorStream::TensorShape]
    def self.shape(node)
      op = operands(node)
      dims = infer_dims(op)
      return ProvisionalShape.new(dims) if dims && op.provisional?

      TensorStream::TensorShape.new(dims)
    rescue Mismatch => mismatch
      ImpossibleShape.new(mismatch.message)
    end

    # @return [Symbol, nil] nil leaves the choice to TensorStream
    def self.type(node)
      # Most ops have no type rule.
      return unless node.operation == :index || @rules[node.operation]&.type

      op = operands(node)
      type_rule = @rules[op.operation]&.type
      return unless type_rule
      return type_rule if type_rule.is_a?(Symbol)

      catch(:unknown) { type_rule.call(op) }
    end

    # As {.shape}, but an op that has no rule here is left to TensorStream.
    def self.any_shape(node)
      return shape(node) if defines?(node.operation)

      TensorStream::TensorShape.new(TensorStream::InferShape.infer_shape(node))
    end

    # Infers the shape of `node` again.
    def self.refresh(node)
      node.shape = any_shape(node)
      node.rank = node.shape.rank
    end

    # Gives a variable's op the shape that was declared for it.
    def self.declare(node, shape)
      node.shape = ProvisionalShape.new(Dims.from(shape))
      node.rank = node.shape.rank
    end

    def self.infer_dims(op)
      rule = @rules[op.operation]
      return unless rule
      # An op with several outputs has no shape of its own. Only each output has one.
      return if rule.several_outputs && op.output.nil?

      catch(:unknown) { rule.shape&.call(op) }
    end

    # An `index` node that reads one output of several uses the rule of the op that produces them.
    def self.operands(node)
      return Operands.new(node) unless node.operation == :index

      producer = node.inputs[0]
      producer = producer.inputs[0] while producer&.operation == :identity
      output = node.inputs[1]&.const_value
      return Operands.new(producer, output) if producer && outputs?(producer.operation) && output.is_a?(Integer)

      Operands.new(node)
    end
    private_class_method :infer_dims, :operands
  end
end
