# frozen_string_literal: true

module TensorStreamRs
  module Ops
    # Converts and checks the arguments of one graph function, as far as they are known before a run.
    # @api private
    class Arguments
      def initialize(function)
        @function = function
      end

      def refuse(problem, error = TensorStream::ValueError) = raise(error, "#{@function}: #{problem}")

      def tensor(value, role = "the input", dtype: nil)
        TensorStream.convert_to_tensor(value, dtype: dtype) || refuse("#{role} must be a tensor, a number or an Array, not #{value.class}")
      end

      def numeric(value, role = "the input")
        typed(tensor(value, role), role, "numeric") { |type| Inference::Types.float?(type) || Inference::Types.integer?(type) }
      end

      # @param like [TensorStream::Tensor, nil] gives its type to a literal
      def float(value, role = "the input", like: nil)
        dtype = like&.data_type || :float32 if Literals.type(value)
        typed(tensor(value, role, dtype:), role, "floating-point") { |type| Inference::Types.float?(type) }
      end

      # Two floats, where a literal takes the other's type.
      def floats(left, right, roles)
        like = left.is_a?(TensorStream::Tensor) ? left : (right if right.is_a?(TensorStream::Tensor))
        [float(left, roles[0], like:), float(right, roles[1], like:)]
      end

      def integer(value, role)
        dtype = :int32 if value.is_a?(Array) && Literals.leaves(value).empty?
        result = tensor(value, role, dtype: dtype)
        return result if IntegerArrays.variable?(result)

        typed(result, role, "integer") { |type| Inference::Types.integer?(type) }
      end

      def boolean(value, role = "the input") = typed(tensor(value, role), role, "boolean") { |type| Inference::Types.same?(type, :boolean) }

      # A scalar that cannot be negative.
      def count(value, role)
        refuse("#{role} cannot be negative, but is #{value}") if value.is_a?(Integer) && value.negative?
        ranked(integer(value, role), 0..0, role)
      end

      def ranked(tensor, ranks, role = "the input")
        rank = tensor.shape.ndims
        return tensor if rank.nil? || ranks.cover?(rank)

        refuse("#{role} must have rank #{ranks.end ? ranks.to_a.join(" or ") : "#{ranks.begin} or more"}, not shape #{tensor.shape.shape}")
      end

      def rank(tensor, role = "the input") = tensor.shape.ndims || refuse("the rank of #{role} must be known; give its placeholder a shape")

      def variable(value) = value.is_a?(TensorStream::Variable) ? value : refuse("needs a variable, not #{value.inspect[0, 80]}")

      # A Ruby number above 0.
      def positive(value, role)
        ((value in Integer | Float | Rational) && value > 0) ? value.to_f : refuse("#{role} must be a positive number, not #{value.inspect[0, 80]}")
      end

      def graph(value)
        (value in TensorStream::Graph | nil) ? value || TensorStream.get_default_graph : refuse("needs a graph, not #{value.class}")
      end

      def seed(value) = (value in Integer | nil) ? value : refuse("the seed must be an Integer, not #{value.inspect}")

      # An axis of `tensor`, counted from the start.
      def position(axis, tensor) = axis(axis, tensor.shape.ndims).then { |at| at.negative? ? at + rank(tensor) : at }

      # One axis of something of this rank, which may be unknown.
      def axis(axis, rank)
        axis = axis.op.const_value if axis.is_a?(TensorStream::Tensor) && axis.op.operation == :const
        refuse("an axis must be an Integer, not #{axis.inspect}") unless axis.is_a?(Integer)
        return axis if rank.nil? || axis.between?(-rank, rank - 1)

        refuse("axis #{axis} is out of range for rank #{rank}", TensorStream::InvalidArgumentError)
      end

      # An axis, a list or a tensor of them, or nil for all.
      def axes(axes, tensor)
        return if axes.nil?

        rank = tensor.shape.ndims
        axes = axes.to_a if axes.is_a?(Range) && [axes.begin, axes.end].all?(Integer) && axes.size.to_i <= 64
        listed = Literals.leaves(axes).grep_v(TensorStream::Tensor).map { |axis| axis(axis, rank) }
        distinct = listed.uniq { |axis| rank ? axis % rank : axis }
        refuse("the axes #{axes} repeat", TensorStream::InvalidArgumentError) if distinct.size < listed.size
        integer(axes, "the axis")
      end

      def dtype(type)
        known = (type.is_a?(Symbol) || type.is_a?(String)) && Inference::Types::KNOWN.include?(Inference::Types.canonical(type.to_s.scrub))
        known ? type.to_sym : refuse("unknown element type #{type.inspect}")
      end

      # One of some words, given as a String or a Symbol in either case.
      def choice(value, role, words)
        words.find { |word| word.to_s.casecmp?(value.to_s.b) } || refuse("#{role} must be one of #{words.join(", ")}, not #{value.inspect}")
      end

      private

      def typed(tensor, role, kind)
        type = tensor.data_type
        (type.nil? || type == :unknown || yield(type)) ? tensor : refuse("#{role} must be #{kind}, not #{type}")
      end
    end
  end
end
