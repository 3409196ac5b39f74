# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    # A tensor of a model that is being imported. Its node is built only when something needs it, so that constants
    # can be folded, and a transpose can be cancelled by a later one.
    class Value
      include Expressions

      # A constant with more elements is a weight, unless it is of integers that may be indices.
      MAX_FOLDED_SIZE = 1024
      WEIGHT_TYPES = %i[float16 float32 float64 int8 uint8].freeze
      # A constant vector up to this long may be a shape, so it has {#items}.
      MAX_ITEMS = 32
      MAX_LIST_LENGTH = 1 << 16

      # The model's op that made a value, with what its rule was given.
      Origin = Struct.new(:op, :inputs, :attributes)

      attr_reader :dtype
      # @return [Array<Integer, nil>, nil] nil if not even the rank is known
      attr_reader :dims
      # @return [Tensor, nil] its elements, if they are known
      attr_reader :constant
      # @return [Origin, nil] which lets a rule fuse with the rule before it
      attr_accessor :origin
      # @return [Symbol, nil] the narrower type that the model has it in, if it was widened
      attr_accessor :stored_dtype

      class << self
        # Wraps a node that is already built.
        def of(node, weight: false)
          new(Inference::Types.canonical(node.data_type), node.shape.shape, weight:, node:)
        end

        def constant(tensor)
          size = tensor.size
          return uniform(tensor) if size > Repeats::MOST_NESTED && tensor.strides.all?(0)

          Folding.current.share(tensor) do
            weight = size > MAX_FOLDED_SIZE && WEIGHT_TYPES.include?(tensor.dtype)
            # The engine takes over a frozen tensor's elements, and so holds them once.
            new(tensor.dtype, tensor.shape, constant: tensor, weight:) { constant_node(tensor.freeze) }
          end
        end

        # @param source [Value, Tensor, Numeric, Boolean, Array] an Array may hold scalar Values
        # @param dtype [Symbol, nil] for numbers in Ruby; Integers are int64 by default
        def from(source, dtype = nil)
          return source if source.is_a?(Value)
          return constant(source) if source.is_a?(Tensor)

          Folding.current.share_literal(source, dtype) { from_elements(source, dtype) }
        end

        # A vector that remembers its elements, so that the known lengths of a shape stay known.
        def vector(elements, dtype = :int64)
          items = elements.map { |element| from(element, dtype) }
          return constant(Tensor.new(items.map(&:known), dtype:)) if items.all?(&:constant)

          new(dtype, [items.size], items:) { TensorStream._op(:stack, *items.map(&:node), axis: 0) }
        end

        private

        # The op alone, without the `Constant` that users would get around it.
        def constant_node(tensor)
          graph = TensorStream::Graph.get_default_graph
          internal_name = Naming.in_scope(graph.get_name_scope, "Const").freeze
          shape = TensorStream::TensorShape.new(tensor.shape)
          graph.add_op!(:const, value: tensor, data_type: tensor.dtype, internal_name:, shape:)
        end

        def from_elements(source, dtype)
          leaves = [source].flatten
          first_value = leaves.find { |leaf| leaf.is_a?(Value) }
          return vector(source, dtype || first_value.dtype) if first_value

          dtype ||= :int64 if leaves.all?(Integer)
          constant(Tensor.new(source, dtype:))
        end

        # One element that fills a large shape. It does not count as a constant, since folding would spell it out.
        def uniform(tensor)
          new(tensor.dtype, tensor.shape) do
            first_index = Array.new(tensor.rank, 0)
            element = tensor[*first_index]
            NativeConstant.new(Tensor.new(element, dtype: tensor.dtype), shape: tensor.shape)
          end
        end
      end

      # @yieldreturn [TensorStream::Tensor] its node, unless that is given
      def initialize(dtype, dims, constant: nil, weight: false, items: nil, node: nil, &build)
        @dtype = dtype
        @dims = dims
        @constant = constant
        @weight = weight
        @items = items
        @node = node
        @build = build
        @graph = TensorStream::Graph.get_default_graph
        # A constant is built outside every loop.
        @frame = constant ? nil : LoopFrame.current(@graph)
        @origin = nil
      end

      def node
        @node ||= in_own_graph(&@build)
      end

      # Whether it is a large constant, or is computed from those and from other constants.
      def weight? = @weight

      # Whether it is the same in every run.
      def invariant? = weight? || !constant.nil?

      def float? = Inference::Types.float?(dtype)

      # @return [Object, nil] a constant's elements, as a number or nested Arrays
      def known = constant&.to_a

      # @return [Origin, nil] its origin, if that is `op`
      def made_by(op)
        origin if origin&.op == op
      end

      # @return [Layout, nil] only a {Transposed} value has one
      def layout = nil

      # In float32 if it is float16. Every reader shares the one copy.
      def widened
        return self unless dtype == :float16

        @widened ||= in_own_graph { cast(:float32) }.tap { |wide| wide.stored_dtype = :float16 }
      end

      # Only an {Unrounded} value has a cast pending.
      def with_cast_applied = self

      def rank
        known_dims.size
      end

      # An axis that may count from the end, counted from the start.
      def axis(axis)
        raise FormatError, "axis #{axis} is outside rank #{rank}" unless axis.between?(-rank, rank - 1)

        axis % rank
      end

      # @return [Value] the length of an axis, as an int64 scalar
      def size(axis)
        position = axis(axis)
        length = known_dims[position]
        sizes = (@sizes ||= {})
        sizes[position] ||= in_own_graph { length ? Value.from(length) : length_at_run_time(position) }
      end

      # As {#size}, for a value whose rank may be unknown.
      def length(axis)
        dims ? size(axis) : shape.row(axis)
      end

      # @return [Array<Value>]
      def sizes
        Array.new(rank) { |axis| size(axis) }
      end

      # @return [Value] an int64 vector
      def shape
        @shape ||= dims ? in_own_graph { Value.vector(sizes) } : shape_at_run_time
      end

      # @return [Array<Value>, nil] the elements of a short vector, if they are at hand without running anything
      def items
        elements = constant
        return @items unless elements && elements.rank == 1 && elements.size <= MAX_ITEMS

        @items ||= known.map { |element| Value.from(element, dtype) }
      end

      # @return [Array<Value>] the elements of any vector of known length
      def list
        length = known_dims.first if dims&.size == 1
        raise Undetermined, "a list of unknown length" unless length
        raise LimitError, "a list of #{length} is too long" if length > MAX_LIST_LENGTH

        items || Array.new(length) { |position| row(position) }
      end

      # The transpose is left pending; see {Transposed}.
      def transpose(permutation)
        check_permutation(permutation)
        return self if Layout.ascending?(permutation)
        # Left pending, a constant's order would be sunk past the ops that read it, and so transpose the data.
        return op(:transpose, self, permutation) if invariant?

        Transposed.new(dims ? self : with_checked_rank(permutation.size), permutation)
      end

      private

      def known_dims
        dims or raise Undetermined, "an input of unknown rank"
      end

      def shape_at_run_time
        @shape_at_run_time ||= in_own_graph { op(:shape, self, out_type: :int64) }
      end

      def length_at_run_time(position)
        return shape_at_run_time.row(position) if invariant?

        Length.new { shape_at_run_time.row(position).node }
      end

      def check_permutation(permutation)
        is_order = Layout.ascending?(permutation.sort)
        return if is_order && (dims.nil? || rank == permutation.size)

        raise FormatError, "#{permutation} is no order for the axes of #{dims}"
      end

      # Builds in the graph and the loop that the value belongs to, whoever asks.
      def in_own_graph(&build)
        is_current = TensorStream::Graph.get_default_graph.equal?(@graph) && LoopFrame.current(@graph).equal?(@frame)
        return yield if is_current

        @graph.as_default { return LoopFrame.enter(@frame, &build) }
      end
    end
  end
end
