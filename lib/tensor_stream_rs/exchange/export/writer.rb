# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    # Writes one TensorStream node as ONNX nodes.
    #
    # Each file in export/ops/ has a subclass for one family of ops, with their rules and its own private helpers. A
    # rule gets the node's inputs as {Term}s, reads its {#options}, and calls the methods of {Emitting}:
    #
    #   define(:square) { |x| onnx("Mul", x, x) }
    class Writer
      include Emitting

      # `writer` is the subclass whose instance runs the block `body`.
      Rule = Struct.new(:writer, :body)
      RULES = {}

      # The ops whose integer results may leave their operands' type.
      GROWING_OPS = %i[
        abs add add_n bias_add cumsum div floor_div mat_mul mean mul neg negate pow prod real_div scatter_nd square
        squared_difference sub sum
      ].to_set.freeze

      # Those that may make a negative number of unsigned ones.
      SUBTRACTING_OPS = %i[neg negate squared_difference sub].to_set.freeze

      # @yieldreturn [Term, Array<Term>] the node's output, or each of them
      def self.define(*operations, &body)
        operations.each { |operation| RULES[operation] = Rule.new(self, body) }
      end

      # Appends `node` to `block`, which already has its inputs.
      def self.write(block, node)
        rule = RULES[node.operation] or raise Unsupported, "ONNX export does not cover this op"
        rule.writer.new(block, node).apply(rule.body)
      rescue Unsupported => error
        raise NodeErrors.about(node, :Value, "cannot export it: #{error.message}"), cause: nil
      end

      def initialize(block, node)
        @block = block
        @node = node
      end

      def apply(body)
        inputs = node.inputs.map { |input| input && operand(input.op) }
        # A spare argument stops the block from destructuring a lone Array of outputs.
        inputs << nil if inputs.size == 1 && body.arity >= 0
        result = instance_exec(*inputs, &body)
        return result unless result.is_a?(Term)

        result = as_declared(result) if result.float? && reads_wide_literal?
        result.with_dims(node.shape.shape)
      end

      attr_reader :block, :node

      def export = block.export

      def options = node.options

      private

      def operand(input)
        return constant(Tensor.new(input.options[:value], dtype: :float64), input.name) if wide_literal?(input)

        written = block.find(input)
        may_outgrow = GROWING_OPS.include?(node.operation) && !Inference::Types.float?(node.data_type)
        return written unless may_outgrow

        if exact_integers? && written.dtype == :uint64 && SUBTRACTING_OPS.include?(node.operation)
          raise Unsupported, "no ONNX type holds every difference of uint64 values; give it int64 values"
        end

        widened(written)
      end

      # As in a run, an op with a literal that its type cannot hold, such as -1e9 beside float16, is computed in
      # float64.
      def wide_literal?(input)
        Inference::Types.float?(input.data_type) && Bridge::WideLiterals.widens?(node, input)
      end

      def reads_wide_literal?
        node.inputs.any? { |input| input && wide_literal?(input.op) }
      end

      # Under `:ruby` numerics integers never wrap, so the file computes them in 64 bits, as a run does.
      def exact_integers? = node.graph.numerics == :ruby && !options[:wraps]

      def wide_type(dtype)
        return dtype unless exact_integers?

        (Inference::Types.integer?(dtype) && dtype != :uint64) ? :int64 : dtype
      end

      def widened(x) = cast(x, wide_type(x.dtype))

      # Casts to the declared type, or to int64 where a run would keep a value that does not fit that.
      def as_declared_or_wider(x)
        (x.dtype == declared_type) ? x : cast(x, wide_type(declared_type))
      end

      # As {#as_declared_or_wider}, for sizes and positions, which int32 is wide enough for.
      def as_index_type(x)
        (declared_type == :int32) ? as_declared(x) : as_declared_or_wider(x)
      end
    end
  end
end
