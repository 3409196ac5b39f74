# frozen_string_literal: true

module TensorStreamRs
  module Ops
    # Converts and checks the arguments of one graph function, as far as they are known before a run.
    #
    # Functions call it `check`. Each method returns the converted argument, or raises an error that starts with the
    # function's name. `role` is what that error calls the argument.
    # @api private
    class Arguments
      # A longer Range of axes is refused before it is expanded to an Array.
      MAX_AXES = 64

      def initialize(function)
        @function = function
      end

      def refuse(problem, error = TensorStream::ValueError)
        raise error, "#{@function}: #{problem}"
      end

      def tensor(value, role = "the input", dtype: nil)
        converted = TensorStream.convert_to_tensor(value, dtype:)
        converted || refuse("#{role} must be a tensor, a number or an Array, not #{value.class}")
      end

      def numeric(value, role = "the input")
        of_kind(tensor(value, role), role, "numeric") { |type| Types.float?(type) || Types.integer?(type) }
      end

      # @param like [TensorStream::Tensor, nil] gives its type to a literal, which is otherwise float32
      def float(value, role = "the input", like: nil)
        literal_type = like&.data_type || :float32
        converted = tensor(value, role, dtype: Literals.type(value) && literal_type)
        of_kind(converted, role, "floating-point") { |type| Types.float?(type) }
      end

      # Two floats, where a literal takes the other's type.
      def floats(left, right, roles)
        like = left if left.is_a?(TensorStream::Tensor)
        like ||= right if right.is_a?(TensorStream::Tensor)
        [float(left, roles[0], like:), float(right, roles[1], like:)]
      end

      def integer(value, role)
        empty_list = value.is_a?(Array) && Literals.leaves(value).empty?
        converted = tensor(value, role, dtype: empty_list ? :int32 : nil)
        return converted if IntegerArrays.variable?(converted)

        of_kind(converted, role, "integer") { |type| Types.integer?(type) }
      end

      def boolean(value, role = "the input")
        of_kind(tensor(value, role), role, "boolean") { |type| Types.same?(type, :boolean) }
      end

      # An integer scalar that cannot be negative.
      def count(value, role)
        refuse("#{role} cannot be negative, but is #{value}") if value.is_a?(Integer) && value.negative?

        ranked(integer(value, role), 0..0, role)
      end

      # `tensor`, unless its rank is known to be outside the Range `ranks`.
      def ranked(tensor, ranks, role = "the input")
        rank = tensor.shape.ndims
        return tensor if rank.nil? || ranks.cover?(rank)

        allowed = ranks.end ? ranks.to_a.join(" or ") : "#{ranks.begin} or more"
        refuse("#{role} must have rank #{allowed}, not shape #{tensor.shape.shape}")
      end

      # The rank of `tensor`, which must be known.
      def rank(tensor, role = "the input")
        tensor.shape.ndims || refuse("the rank of #{role} must be known; give its placeholder a shape")
      end

      def variable(value)
        return value if value.is_a?(TensorStream::Variable)

        refuse("needs a variable, not #{value.inspect[0, 80]}")
      end

      # A Ruby number above 0, as a Float.
      def positive(value, role)
        return value.to_f if (value in Integer | Float | Rational) && value > 0

        refuse("#{role} must be a positive number, not #{value.inspect[0, 80]}")
      end

      # A graph, or the default one for nil.
      def graph(value)
        return TensorStream.get_default_graph if value.nil?
        return value if value.is_a?(TensorStream::Graph)

        refuse("needs a graph, not #{value.class}")
      end

      def seed(value)
        return value if value.nil? || value.is_a?(Integer)

        refuse("the seed must be an Integer, not #{value.inspect}")
      end

      # An axis of `tensor`, counted from the start.
      def position(axis, tensor)
        checked = axis(axis, tensor.shape.ndims)
        checked.negative? ? checked + rank(tensor) : checked
      end

      # One axis of something of this rank, which may be unknown. A negative axis stays negative.
      def axis(axis, rank)
        axis = axis.op.const_value if axis.is_a?(TensorStream::Tensor) && axis.op.operation == :const
        refuse("an axis must be an Integer, not #{axis.inspect}") unless axis.is_a?(Integer)
        return axis if rank.nil? || axis.between?(-rank, rank - 1)

        refuse("axis #{axis} is out of range for rank #{rank}", TensorStream::InvalidArgumentError)
      end

      # An axis, a list or a tensor of them, as a tensor. nil, which means all axes, stays nil.
      def axes(axes, tensor)
        return if axes.nil?

        axes = axes.to_a if axes.is_a?(Range) && short_integer_range?(axes)
        rank = tensor.shape.ndims
        known = Literals.leaves(axes).grep_v(TensorStream::Tensor).map { |axis| axis(axis, rank) }
        distinct = known.uniq { |axis| rank ? axis % rank : axis }
        refuse("the axes #{axes} repeat", TensorStream::InvalidArgumentError) if distinct.size < known.size

        integer(axes, "the axis")
      end

      # An element type, as a Symbol.
      def dtype(type)
        is_name = type.is_a?(Symbol) || type.is_a?(String)
        return type.to_sym if is_name && Types::KNOWN.include?(Types.canonical(type.to_s.scrub))

        refuse("unknown element type #{type.inspect}")
      end

      # One of `words`, given as a String or a Symbol in upper or lower case.
      def choice(value, role, words)
        chosen = words.find { |word| word.to_s.casecmp?(value.to_s.b) }
        chosen || refuse("#{role} must be one of #{words.join(", ")}, not #{value.inspect}")
      end

      private

      # `tensor`, if the block accepts its type or that is not known yet.
      def of_kind(tensor, role, kind)
        type = tensor.data_type
        return tensor if type.nil? || type == :unknown || yield(type)

        refuse("#{role} must be #{kind}, not #{type}")
      end

      def short_integer_range?(range)
        range.begin.is_a?(Integer) && range.end.is_a?(Integer) && range.size.to_i <= MAX_AXES
      end
    end
  end
end
