# frozen_string_literal: true

module TensorStreamRs
  module Inference
    # The `op` that a shape rule or a type rule gets: what it may ask about a node's inputs and options.
    #
    # A question that has no answer before the run throws `:unknown`. That ends the rule, and leaves the result unknown.
    # Methods whose names end in `?`, such as {#dims?}, return nil instead.
    #
    # A `position` is the number of an input. A `source` is such a number, or the name of an option.
    class Operands
      # @return [TensorStream::Operation]
      attr_reader :node

      # @return [Integer, nil] which output of a multi-output op is wanted
      attr_reader :output

      def initialize(node, output = nil)
        @node = node
        @output = output
        @provisional = false
      end

      def operation = @node.operation

      def inputs = @node.inputs

      def options = @node.options

      def graph = @node.graph

      # Whether any answer so far depends on the declared shape of a placeholder or a variable.
      def provisional? = @provisional

      # The shape that the user declared in the `shape` option. It is provisional.
      def declared_shape
        @provisional = true
        Dims.from(options[:shape])
      end

      # The static shape of any tensor, or nil if its rank is unknown.
      def dims_of(tensor)
        shape = tensor&.shape
        @provisional = true if shape.is_a?(ProvisionalShape)
        shape&.shape
      end

      # The static shape of an input, or nil if its rank is unknown.
      def dims?(position) = dims_of(inputs[position])

      # The static shape of an input.
      def dims(position) = dims?(position) || throw(:unknown)

      # Ends the rule with an error, because no run could accept these operands.
      def refuse(problem) = raise(Mismatch, problem)

      # Runs the block's arithmetic on {Dims}. A contradiction in it refuses the operands with `problem`.
      def insist(problem, &)
        catch(:unknown, &) || refuse(problem)
      end

      # The shape that some inputs broadcast to. If they cannot, it refuses them with `problem`.
      def broadcast(positions, problem)
        shapes = positions.map { |position| dims(position) }
        insist(problem) do
          shapes.reduce([]) { |result, shape| Dims.broadcast(result, shape) }
        end
      end

      # The value of an integer input or option, with nil for each part that is unknown.
      def value?(source)
        given = source.is_a?(Symbol) ? options[source] : inputs[source]
        Integers.new(self).of(given)
      end

      # The value of a scalar input or option.
      def integer(source)
        value = value?(source)
        throw :unknown unless value.is_a?(Integer)

        value
      end

      # The value of a vector input or option, with nil for each unknown element. A scalar counts as a list of one.
      def integers(source)
        value = value?(source)
        return [value] if value.is_a?(Integer)

        throw :unknown if value.nil? || value.any?(Array)
        value
      end

      # The value of an input that holds a shape, such as the first of `fill`.
      def value_as_shape(source)
        integers(source).map { |length| Dims.valid_length(length) }
      end

      # The shape that an op such as `zeros` is asked for. An initializer has no input, and gets it in an option.
      def requested_shape
        inputs[0] ? value_as_shape(0) : Dims.from(options[:shape])
      end

      # The shape of a reduction, whose inputs are a tensor and the axes to reduce, or nil for all.
      def reduced_shape
        keepdims = options[:keepdims]
        throw :unknown if keepdims.is_a?(TensorStream::Tensor)
        return keepdims ? dims(0).map { 1 } : [] unless inputs[1]

        axes_known = [value?(1)].flatten.all?
        # Whichever axes are reduced, a length of 1 stays 1.
        return dims(0).map { |length| 1 if length == 1 } if keepdims && !axes_known

        Dims.reduce(dims(0), integers(1), keepdims:)
      end

      # The element type of an input.
      def type(position)
        input = inputs[position] || throw(:unknown)
        input.data_type
      end

      # The widest type among some inputs, unless the options name a type.
      def promoted_type(positions = 0..)
        return options[:data_type] if options[:data_type]

        widest = nil #: Symbol?
        inputs[positions]&.each do |input|
          next if input.nil? || empty_literal?(input)

          widest = widest ? Types.promote(widest, input.data_type) : input.data_type
        end
        widest
      end

      private

      # `[]` has no type of its own.
      def empty_literal?(input)
        return false unless input.operation == :const

        value = input.options[:value]
        # Its `const_value` would copy every element.
        return false if value.is_a?(Tensor) && value.shape.first != 0

        input.const_value.eql?([])
      end
    end
  end
end
