# frozen_string_literal: true

require_relative "rows"
require_relative "running_sums"
require_relative "shapes"

module TensorStreamRs
  module Gradients
    # The helpers that a gradient rule is written with. A rule's block runs with a Builder as `self`.
    #
    # Its nodes skip the argument checks of TensorStream's functions, and equal constants and shapes are made only once,
    # so that a large gradient is quick to build.
    class Builder
      include Shapes
      include Rows
      include RunningSums

      # Options that describe one node, not its op.
      NODE_OPTIONS = %i[name internal internal_name data_type frame __graph].freeze
      BINARY_OPS = %i[
        add sub mul div floor_div mod pow max equal not_equal less less_equal greater greater_equal
      ].freeze
      UNARY_OPS = %i[negate square zeros_like ones_like].freeze
      private_constant :NODE_OPTIONS, :BINARY_OPS, :UNARY_OPS

      # @return [TensorStream::Graph]
      attr_reader :graph

      # @param stops [Enumerable] the nodes that no gradient flows through
      # @api private
      def initialize(graph, stops = [])
        @graph = graph
        @stops = stops.to_set
        @memo = {}
        @origins = ShapeOrigins.new
      end

      # A builder for the body of a loop. It has its own memo, since nodes in a loop cannot be used outside it.
      # @api private
      def nested = Builder.new(graph, @stops)

      # The edges that backpropagation may follow from `node`, staying within `frame` if one is given.
      # @api private
      def edges(node, frame = nil)
        return Edges::NONE if @stops.include?(node)
        return Edges::NONE if frame && node.options[:frame] != frame

        Edges.of(node)
      end

      # @return [Module] `TensorStream`, for its functions
      def ts = TensorStream

      # Adds a node. Integers, booleans and Arrays of them become constants; nil stays nil.
      # @return [TensorStream::Operation]
      def op(name, *inputs, **options)
        input_nodes = inputs.map { |input| input_node(input) }
        options[:internal] = true
        graph.add_op!(name, *input_nodes, options)
      end

      # A constant of the type of `like`. A Float is float32 if `like` is not of a floating-point type.
      def constant(value, like:)
        return literal(value, :float32) if value.is_a?(Float) && !float?(like)

        literal(value, like.data_type)
      end

      # @!method add(a, b)
      # @!method sub(a, b)
      # @!method mul(a, b)
      # @!method div(a, b)
      #   These and the comparisons give a Ruby number the type of the other operand.
      BINARY_OPS.each do |name|
        define_method(name) do |left, right|
          # @type self: Builder
          left = constant(left, like: right) if left.is_a?(Numeric)
          right = constant(right, like: left) if right.is_a?(Numeric)
          op(name, left, right)
        end
      end

      # @!method negate(x)
      # @!method square(x)
      # @!method zeros_like(x)
      # @!method ones_like(x)
      UNARY_OPS.each do |name|
        define_method(name) do |tensor|
          # @type self: Builder
          op(name, tensor)
        end
      end

      # @return [TensorStream::Operation] `tensor` itself if it has that type already
      def cast(tensor, type)
        return tensor if Inference::Types.same?(tensor.data_type, type)

        op(:cast, tensor, data_type: type)
      end

      # Picks by a mask of the values' shape. Either value may be a Ruby number.
      def where(mask, if_true, if_false)
        if_true = op(:fill, shape(if_false), constant(if_true, like: if_false)) if if_true.is_a?(Numeric)
        if_false = constant(if_false, like: if_true) if if_false.is_a?(Numeric)
        op(:where, mask, if_true, if_false)
      end

      # Sums over `axes`, or over all of them.
      def sum(tensor, axes = nil, keepdims: false) = op(:sum, tensor, axes, keepdims: keepdims)

      # @return [TensorStream::Operation, nil] the sum of those that are not nil; nil if there are none
      def add_n(tensors)
        terms = tensors.compact
        add_all(terms) unless terms.empty?
      end

      # The sum of one or more tensors.
      # @api private
      def add_all(tensors)
        terms = merge_row_scatters(tensors)
        return terms[0] if terms.size == 1

        op(:add_n, *terms)
      end

      # One output of an op that has several.
      def output(node, position) = op(:index, node, position)

      # The options of `node` that an op of the same family takes too, such as a convolution's strides.
      def settings(node) = node.options.except(*NODE_OPTIONS)

      # Whether `tensor` is of a floating-point type.
      def float?(tensor) = Inference::Types.float?(tensor.data_type)

      # One gradient for each input, asking the block only for those that are needed.
      # @yieldparam position [Integer]
      def each_needed(needed)
        needed.each_with_index.map { |wanted, position| yield position if wanted }
      end

      # The gradients of a fused op. The block writes the op out in plain ops, and those are differentiated.
      # @yieldparam inputs [Array<TensorStream::Operation, nil>] stand-ins for the node's inputs
      # @yieldreturn [Array<TensorStream::Operation>] its outputs
      # @api private
      def differentiate_unfused(node, grads, needed)
        # The stand-ins keep two uses of one tensor apart, and mark where backpropagation stops.
        stand_ins = node.inputs.map { |input| input && op(:identity, input) }
        outputs = yield(*stand_ins)
        seeds = outputs.zip(grads).filter_map { |output, grad| Backpropagation::Seed.new(output, grad) if grad }
        sources = stand_ins.select.with_index { |_, position| needed[position] }

        source_grads = Backpropagation.new(Builder.new(graph, stand_ins.compact), sources).run(seeds)
        each_needed(needed) { source_grads.shift }
      end

      private

      def memo(*key)
        @memo[key] ||= yield
      end

      def input_node(value)
        return value.op if value.is_a?(TensorStream::Tensor)
        return if value.nil?

        # An empty list is one of axes or lengths, so it is of integers.
        sample = value.eql?([]) ? 0 : value
        literal(value, TensorStream::Tensor.detect_type(sample))
      end

      def literal(value, type)
        memo(value, type) do
          storage_type = Inference::Types.integer?(type) ? :int64 : type
          converted = TensorStream::Tensor.cast_dtype(value, storage_type)
          static_shape = TensorStream::TensorShape.new(TensorStream.shape_eval(converted))
          op(:const, value: converted, data_type: type, shape: static_shape)
        end
      end
    end
  end
end
