# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    # A tensor of a model that is being imported. Its node is built only when something needs it, so that constants can
    # be folded, and a transpose can be cancelled by a later one.
    class Value
      include Expressions

      # A constant with more elements is a weight, unless it is of integers that may be indices.
      LARGEST_FOLDED = 1024
      WEIGHT_TYPES = %i[float16 float32 float64 int8 uint8].freeze

      Origin = Struct.new(:op, :inputs, :attributes)

      # @return [Array<Integer, nil>, nil] nil if not even the rank is known
      attr_reader :dims
      attr_reader :dtype

      # @return [Tensor, nil]
      attr_reader :constant

      # For a transpose that is still pending: the value beneath it, and which of that one's axes each of ours is.
      attr_reader :stored, :order

      # The {Origin} of a node's first output, which lets a rule fuse with the rule before it.
      attr_accessor :origin

      class << self
        def of(node, weight: false) = new(Inference::Types.canonical(node.data_type), node.shape.shape, weight:) { node }

        # One element that fills a large shape is not folded, which would spell it out.
        def constant(tensor)
          dtype = tensor.dtype
          shape = tensor.shape
          if Repeats.many?(1, shape) && tensor.strides.all?(0)
            return new(dtype, shape) { NativeConstant.new(Tensor.new(tensor[*shape.map { 0 }], dtype:), shape:) }
          end

          weight = WEIGHT_TYPES.include?(dtype) && tensor.size > LARGEST_FOLDED
          # The engine takes over a frozen tensor's elements, and so holds them once.
          new(dtype, shape, constant: tensor, weight:) { NativeConstant.new(tensor.freeze) }
        end

        # Integers are int64 unless `dtype` says otherwise. An Array may hold scalar values.
        def from(source, dtype = nil)
          case source
          when Value, nil then source
          when Tensor then constant(source)
          else
            leaves = [source].flatten
            return vector(source, dtype || leaves.grep(Value).fetch(0).dtype) if leaves.any?(Value)

            constant(Tensor.new(source, dtype: dtype || (:int64 if leaves.all?(Integer))))
          end
        end

        # A vector that remembers its elements, so that the known lengths of a shape stay known.
        def vector(elements, dtype = :int64)
          items = elements.map { |element| from(element, dtype) }
          return constant(Tensor.new(items.map(&:known), dtype:)) if items.all?(&:constant)

          new(dtype, [items.size], items:) { TensorStream._op(:stack, *items.map(&:node), axis: 0) }
        end
      end

      def initialize(dtype, dims, constant: nil, weight: false, items: nil, stored: nil, order: nil, &build)
        @dtype, @dims, @constant, @items, @stored, @order, @build = dtype, dims, constant, items, stored, order, build
        @weight = weight
        @graph = TensorStream.get_default_graph
        @frame = LoopFrame.current(@graph) unless constant
        @sizes = {}
        @node = @origin = nil
      end

      def node = @node ||= at_home(&@build)

      # Whether it is a large constant, or is computed from those and from other constants.
      def weight? = @weight

      # Whether it is the same in every run.
      def invariant? = weight? || !constant.nil?

      def rank = (dims || raise(Unsupported, "an input of unknown rank")).size

      # @return [Origin, nil]
      def made_by(op) = (origin if origin&.op == op)

      def float? = Inference::Types.float?(dtype)

      # In float32 if it is float16. Every reader shares the one copy.
      def widened
        return self unless dtype == :float16

        @widened ||= at_home { cast(:float32) }
      end

      # Only an {Unrounded} value has a cast pending.
      def with_cast_applied = self

      # @return [Object, nil] a constant's elements, as nested Arrays
      def known = constant&.to_a

      def axis(axis) = axis.between?(-rank, rank - 1) ? axis % rank : raise(FormatError, "axis #{axis} is outside rank #{rank}")

      # @return [Value] the length of an axis, as an int64 scalar
      def size(axis)
        at = axis(axis)
        return stored.size(order.fetch(at)) if stored

        @sizes[at] ||= at_home { dims[at] ? Value.from(dims[at]) : op(:index, op(:shape, self, out_type: :int64), at) }
      end

      def sizes = Array.new(rank) { |axis| size(axis) }

      def shape = dims ? Value.vector(sizes) : op(:shape, self, out_type: :int64)

      # @return [Array<Value>, nil] the elements of a short vector, if they are at hand
      def items
        @items ||= (known.map { |element| Value.from(element, dtype) } if constant && (dims in [0..32]))
      end

      # @return [Array<Value>] the elements of a vector
      def list
        raise Unsupported, "a list of unknown length" unless dims in [Integer]
        raise LimitError, "a list of #{dims.first} is too long" if dims.first > 2**16

        items || Array.new(dims.first) { |position| op(:index, self, position) }
      end

      def transpose(permutation)
        axes = Array.new(permutation.size) { |axis| axis }
        raise FormatError, "#{permutation} is no order for the axes of #{dims}" if permutation.sort != axes || (dims && rank != axes.size)
        return stored.transpose(order.values_at(*permutation)) if stored
        return self if permutation == axes
        # Left pending, a constant's order would be sunk past the ops that read it, and so transpose the data.
        return op(:transpose, self, permutation) if invariant?

        base = dims ? self : op(:ensure_shape, self, axes.map { -1 })
        Value.new(dtype, base.dims.values_at(*permutation), stored: base, order: permutation) do
          TensorStream._op(:transpose, base.node, permutation)
        end
      end

      private

      # Builds in the graph and the loop that the value belongs to, whoever asks.
      def at_home
        result = nil
        @graph.as_default { result = LoopFrame.enter(@frame) { yield } }
        result
      end
    end
  end
end
