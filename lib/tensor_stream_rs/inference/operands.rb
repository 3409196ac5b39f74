# frozen_string_literal: true

module TensorStreamRs
  module Inference
    # What a rule may ask about a node. A question that has no answer yet throws `:unknown`, which ends the rule;
    # those that end in `?` give nil instead.
    class Operands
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

      # Marks `dims` as something that the user declared.
      def declared(dims)
        @provisional = true
        Dims.from(dims)
      end

      def dims_of(tensor)
        shape = tensor&.shape
        @provisional = true if shape.is_a?(ProvisionalShape)
        shape&.shape
      end

      def dims?(position) = dims_of(inputs[position])

      def dims(position) = dims?(position) || throw(:unknown)

      # Ends the rule, because no run could accept these operands.
      def refuse(problem) = raise(Mismatch, problem)

      # Gives what the block's arithmetic on {Dims} does, and refuses the operands if that meets a contradiction.
      def insist(problem, &) = catch(:unknown, &) || refuse(problem)

      # The shape that some inputs broadcast to. If they cannot, it refuses them with `problem`.
      def broadcast(positions, problem)
        shapes = positions.map { |position| dims(position) }
        insist(problem) { shapes.reduce([]) { |all, shape| Dims.broadcast(all, shape) } }
      end

      # The integers in an input or an option, as far as they are known.
      def value?(source) = Integers.new(self).of(source.is_a?(Symbol) ? options[source] : inputs[source])

      def integer(source) = value?(source).then { |value| value.is_a?(Integer) ? value : throw(:unknown) }

      def list(source)
        value = value?(source) || throw(:unknown)
        return [value] if value.is_a?(Integer)

        value.any?(Array) ? throw(:unknown) : value
      end

      # An input that holds a shape.
      def shape(source) = list(source).map { |length| length unless length&.negative? }

      # The shape that a generator is asked for. An initializer has no shape input, and gets its variable's in an option.
      def generated = inputs[0] ? shape(0) : Dims.from(options[:shape])

      # The first input's shape after reducing the axes that the second names, or all of them.
      def reduced
        keep = options[:keepdims]
        throw :unknown if keep.is_a?(TensorStream::Tensor)
        return keep ? dims(0).map { 1 } : [] unless inputs[1]

        axes = value?(1)
        return dims(0).map { |length| 1 if length == 1 } if keep && ![axes].flatten.all?

        Dims.reduce(dims(0), list(1), keep)
      end

      def type(position) = (inputs[position] || throw(:unknown)).data_type

      # The widest type among some inputs. An empty literal has no type of its own.
      def promoted(positions = 0..)
        return options[:data_type] if options[:data_type]

        widest = nil
        inputs[positions]&.each do |input|
          next if input.nil? || (input.operation == :const && input.const_value.eql?([]))

          widest = widest ? Types.promote(widest, input.data_type) : input.data_type
        end
        widest
      end
    end
  end
end
