# frozen_string_literal: true

module TensorStreamRs
  module Patches
    # TensorStream types an Array by its first or last item, so `[1, 2.5]` loses its fraction. Every Integer is int32,
    # a Rational gives nil, and tensors are noticed only at the top of an Array. It also takes no {Tensor} or Numo
    # array.
    module Conversions
      def constant(value, dtype: nil, shape: nil, **options)
        Inference::Types.check(dtype)
        return NativeConstant.new(value, dtype:, shape:, **options) if NativeConstant.source?(value)

        if Conversions.empty_beyond_arrays?(value, shape)
          type = dtype || Literals.type(value) || :float32
          return TensorStream.zeros(shape, dtype: type, name: options.fetch(:name, "Const"))
        end

        value = Conversions.integer_or_float(value) if value.is_a?(Numeric)
        return Conversions.filled(value, dtype, shape, options) if Conversions.mostly_repeats?(value, shape)

        super(value, dtype: dtype || Literals.type(value), shape:, **options)
      end

      # Every input of every node comes through here, so for speed it takes each argument by position or by keyword
      # itself, without {Bindings}.
      def convert_to_tensor(given = nil, type = nil, label = nil, value: given, dtype: type, name: label)
        Inference::Types.check(dtype)
        return value if value.nil? || value.is_a?(TensorStream::Tensor)
        return convert_to_tensor(value.to_int, dtype:, name:) if value.is_a?(Dimension)
        return NativeConstant.new(value, dtype:, name:, internal: true) if NativeConstant.source?(value)
        return TensorStream.stack(value) if value.is_a?(Array) && Conversions.tensors_only_deep_inside?(value)

        super(value, dtype: dtype || Literals.type(value), name:)
      end

      def placeholder(dtype, **options)
        Inference::Types.check(dtype)
        super
      end

      class << self
        def tensors_only_deep_inside?(array)
          array.none?(TensorStream::Tensor) && Literals.leaves(array).any?(TensorStream::Tensor)
        end

        def integer_or_float(number)
          if number.is_a?(Complex) && !number.imaginary.zero?
            raise TensorStream::ValueError, "a constant must be real, not #{number}"
          end

          number.integer? ? number : Float(number)
        end

        # Whether the constant has no elements, and a shape that nested Arrays cannot express. They would lose the 3 of
        # [0, 3], and [1_000_000, 0] would take a million of them.
        def empty_beyond_arrays?(value, shape)
          return false unless shape.is_a?(Array) && shape.all?(Integer) && shape.include?(0)
          return false unless value in Numeric | []

          outer_lengths = shape.take(shape.size - 1)
          outer_lengths.include?(0) || Repeats.many?(1, outer_lengths)
        end

        # Whether `value` lists only a few items for a large shape (see {Repeats}).
        def mostly_repeats?(value, shape)
          return false unless ConstantValues.positive_lengths?(shape) && Repeats.many?(1, shape)

          items = Literals.leaves(value)
          Repeats.many?(items.size, shape) && items.all? { |item| item in Numeric | String | true | false }
        end

        def filled(value, dtype, shape, options)
          items = Literals.leaves(value)
          type = dtype || Literals.type(items) || TensorStream::Tensor.detect_type(items.last)
          items = items.map(&:to_s) if type == :string
          tensor = Tensor.new(items, dtype: lossless_type(items, type))
          NativeConstant.new(tensor, dtype: type, shape:, fill: true, **options)
        end

        private

        # The widest type of that kind. Each run's numerics decide how the items are rounded or wrapped.
        def lossless_type(items, type)
          return :float64 if Inference::Types.float?(type)
          return type unless Inference::Types.integer?(type)

          beyond_int64 = items.grep(Numeric).any? { |item| item >= 2**63 }
          beyond_int64 ? :uint64 : :int64
        end
      end
    end
  end
end
