# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    # Writes one node as ONNX nodes. Each op's rule is a block that gets the node's inputs as {Term}s.
    class Writer
      # The ops whose integer results may leave their operands' type.
      GROWING_OPS = %i[
        abs add add_n bias_add cumsum div floor_div mat_mul mean mul neg negate pow prod real_div scatter_nd square
        squared_difference sub sum
      ].to_set.freeze

      @rules = {}

      class << self
        # @yieldreturn [Term, Array<Term>]
        def define(*operations, &rule) = operations.each { |operation| @rules[operation] = rule }

        def rule(operation) = @rules[operation]
      end

      attr_reader :node

      def initialize(block, node)
        @block = block
        @node = node
      end

      def write
        rule = Writer.rule(node.operation) or raise Unsupported, "ONNX export does not cover this op"
        inputs = node.inputs.map { |input| input && operand(input.op) }
        inputs = inputs.map { |input| input && widened(input) } if GROWING_OPS.include?(node.operation) && !float_result?
        # A spare argument stops the block from taking a lone Array of outputs apart.
        inputs << nil if inputs.size == 1 && rule.arity >= 0
        result = instance_exec(*inputs, &rule)
        return result unless result.is_a?(Term)

        result = declared(result) if result.float? && node.inputs.any? { |input| input && wide_literal?(input.op) }
        result.with_dims(node.shape.shape)
      rescue Unsupported => lack
        raise NodeErrors.about(node, :Value, "cannot export it: #{lack.message}"), cause: nil
      end

      def output(term, name)
        raise NodeErrors.about(node, :Value, "cannot export it: it is not one tensor") unless term.is_a?(Term)

        block.nodes << Onnx::Messages.node("Identity", [term.name], [name], {})
        Term.new(term.dtype, term.dims) { name }
      end

      private

      attr_reader :block

      def export = block.export

      def options = node.options

      def operand(input)
        return block.find(input) unless wide_literal?(input)

        export.constant(Tensor.new(input.options[:value], dtype: :float64), input.name)
      end

      # As in a run, an op with a literal that its type cannot hold, such as -1e9 beside float16, is computed in float64.
      def wide_literal?(input) = Inference::Types.float?(input.data_type) && Bridge::WideLiterals.widens?(node, input)

      def float_result? = Inference::Types.float?(node.data_type)

      # Under `:ruby` numerics integers never wrap, so the file computes them in 64 bits, as a run does.
      def wide_type(dtype)
        grows = node.graph.numerics == :ruby && !options[:wraps]
        (grows && Inference::Types.integer?(dtype) && dtype != :uint64) ? :int64 : dtype
      end

      def widened(x) = cast(x, wide_type(x.dtype))

      # Appends a node. Integers among the inputs become int64 constants, and Floats take the first term's type.
      # @param type [Symbol, Array<Symbol>, nil] of the result, or of each; by default the first input's
      def onnx(op, *inputs, type: nil, **attributes)
        terms = inputs.map { |input| term(input, ([input].flatten.any?(Float) ? inputs.grep(Term).first&.dtype : nil)) }
        terms.pop while terms.last.nil?
        results = [type || terms.fetch(0).dtype].flatten.map { |dtype| export.claim(node.name).then { |name| Term.new(dtype) { name } } }
        block.nodes << Onnx::Messages.node(op, terms.map { |input| input ? input.name : "" }, results.map(&:name), attributes.compact)
        type.is_a?(Array) ? results : results.first
      end

      def term(source, dtype = nil)
        case source
        when Term, nil then source
        when TensorStream::Tensor then block.find(source.op)
        else
          return vector(source) if source.is_a?(Array) && source.any? { |item| item.is_a?(Term) || item.is_a?(TensorStream::Tensor) }

          export.constant(Tensor.new(source, dtype: dtype || (:int64 if [source].flatten.all?(Integer))), "#{node.name}/constant")
        end
      end

      # Joins integers, and scalars and vectors of them.
      def vector(items) = onnx("Concat", *items.map { |item| list(item) }, axis: 0)

      # As a vector of int64.
      def list(source)
        given = term(source)
        return term(given.constant.reshape(-1).to_a.map(&:to_i)) if given.constant

        cast((given.rank == 1) ? given : onnx("Reshape", given, [-1]), :int64)
      end

      def cast(x, dtype)
        return x if x.dtype == dtype
        raise Unsupported, "it converts strings" if [x.dtype, dtype].include?(:string)

        if x.constant
          export.constant(x.constant.cast(dtype), "#{node.name}/constant")
        else
          onnx("Cast", x, to: Onnx::TYPES.index(dtype), type: dtype).with_dims(x.dims)
        end
      end

      # ONNX wants one type where the engine promotes.
      def promoted(*terms)
        dtype = terms.map(&:dtype).reduce { |type, other| (Inference::Types.promote(type, other) unless type == :boolean) || other }
        terms.map { |operand| cast(operand, dtype) }
      end

      def floats(*terms) = promoted(*terms).map { |operand| operand.float? ? operand : cast(operand, :float32) }

      def declared_type = Inference::Types.canonical(node.data_type)

      def declared(x) = cast(x, declared_type)

      # The elements of an input or an option that ONNX has as an attribute.
      def fixed(source, role)
        given = source.is_a?(TensorStream::Tensor) ? term(source) : source
        given.is_a?(Term) ? (given.constant || raise(Unsupported, "its #{role} is not a constant")).to_a : given
      end

      def found(nodes) = nodes.map { |input| block.find(input) }

      def shape_of(x) = onnx("Shape", x, type: :int64).with_dims([x.rank])

      def filled(number, dtype, shape) = onnx("Expand", term(number, dtype), list(shape))

      def test(op, *operands) = onnx(op, *operands, type: :boolean)

      def choose(condition, a, b) = onnx("Where", condition, a, b, type: a.dtype)
    end
  end
end
