# frozen_string_literal: true

require_relative "rows"
require_relative "shapes"

module TensorStreamRs
  module Gradients
    # What a gradient rule is written with. Its nodes skip the checks of TensorStream's functions, and share their
    # constants and shapes, so that a large gradient is quick to build.
    class Builder
      include Shapes
      include Rows

      # Options that describe one node, not its op.
      NODE_OPTIONS = %i[name internal internal_name data_type frame __graph].freeze
      private_constant :NODE_OPTIONS

      # @return [TensorStream::Graph]
      attr_reader :graph

      # @api private
      def initialize(graph, stops = [])
        @graph = graph
        @stops = stops.to_set
        @memo = {}
        @origins = ShapeOrigins.new
      end

      # A builder for the inside of a loop, whose nodes this one must not share.
      # @api private
      def nested = Builder.new(graph, @stops)

      # The edges that backpropagation may follow from `node`, staying within `frame` if one is given.
      # @api private
      def edges(node, frame = nil)
        return Edges::NONE if @stops.include?(node) || (frame && node.options[:frame] != frame)

        Edges.of(node)
      end

      # @return [Module] `TensorStream`, for its functions
      def ts = TensorStream

      # Adds a node. Integers, booleans and Arrays of them become constants; nil stays nil.
      # @return [TensorStream::Operation]
      def op(name, *inputs, **options)
        options[:internal] = true
        graph.add_op!(name, *inputs.map { |input| operand(input) }, options)
      end

      # A constant of the type of `like`; a fraction beside an integer tensor is float32.
      def constant(value, like:)
        literal(value, (value.is_a?(Float) && !float?(like)) ? :float32 : like.data_type)
      end

      # @!method add(a, b)
      # @!method sub(a, b)
      # @!method mul(a, b)
      # @!method div(a, b)
      #   These and the comparisons give a Ruby number the type of the other operand.
      %i[add sub mul div floor_div mod pow max equal not_equal less less_equal greater greater_equal].each do |name|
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
      %i[negate square zeros_like ones_like].each do |name|
        define_method(name) do |tensor|
          # @type self: Builder
          op(name, tensor)
        end
      end

      # @return [TensorStream::Operation] `tensor` itself if it has that type already
      def cast(tensor, type)
        Inference::Types.same?(tensor.data_type, type) ? tensor : op(:cast, tensor, data_type: type)
      end

      # Picks by a mask of the values' shape. Either value may be a Ruby number.
      def where(mask, chosen, other)
        chosen = op(:fill, shape(other), constant(chosen, like: other)) if chosen.is_a?(Numeric)
        op(:where, mask, chosen, other.is_a?(Numeric) ? constant(other, like: chosen) : other)
      end

      # Sums over `axes`, or over all of them.
      def sum(tensor, axes = nil, keepdims: false) = op(:sum, tensor, axes, keepdims: keepdims)

      # @return [TensorStream::Operation, nil] the sum of those that are not nil
      def add_n(tensors)
        terms = merge_rows(tensors.compact)
        (terms.size > 1) ? op(:add_n, *terms) : terms.first
      end

      # One output of an op that has several.
      def output(node, position) = op(:index, node, position)

      # The options of `node` that an op of the same family takes too.
      def settings(node) = node.options.except(*NODE_OPTIONS)

      # Whether `tensor` is of a floating-point type.
      def float?(tensor) = Inference::Types.float?(tensor.data_type)

      # One gradient for each input, asking the block only for those that are needed.
      # @yieldparam position [Integer]
      def each_needed(needed) = needed.each_with_index.map { |wanted, position| yield position if wanted }

      # The gradients of a fused op, by way of the ops that it stands for.
      # @yieldparam inputs [Array<TensorStream::Operation, nil>] stand-ins for the node's inputs
      # @yieldreturn [Array<TensorStream::Operation>] its outputs
      # @api private
      def through(node, grads, needed)
        inputs = node.inputs.map { |input| input && op(:identity, input) }
        seeds = yield(*inputs).zip(grads).select(&:last)
        found = Backpropagation.new(Builder.new(graph, inputs.compact), inputs.select.with_index { |_, at| needed[at] }).run(seeds)
        each_needed(needed) { found.shift }
      end

      private

      def memo(*key) = @memo[key] ||= yield

      def operand(value)
        case value
        when TensorStream::Tensor then value.op
        when nil then nil
        else literal(value, TensorStream::Tensor.detect_type(value.eql?([]) ? 0 : value))
        end
      end

      def literal(value, type)
        memo(value, type) do
          typed = TensorStream::Tensor.cast_dtype(value, Inference::Types.integer?(type) ? :int64 : type)
          op(:const, value: typed, data_type: type, shape: TensorStream::TensorShape.new(TensorStream.shape_eval(typed)))
        end
      end
    end
  end
end
