# frozen_string_literal: true

module TensorStreamRs
  module Patches
    # TensorStream types an Array by its first or last item, so `[1, 2.5]` loses its fraction. Every Integer is int32,
    # a Rational gives nil, and tensors are noticed only at the top of an Array. It also lacks native values.
    module Conversions
      def constant(value, dtype: nil, shape: nil, **options)
        Inference::Types.check(dtype)
        return NativeConstant.new(value, dtype:, shape:, **options) if NativeConstant.source?(value)
        if Conversions.empty_inside?(value, shape)
          return TensorStream.zeros(shape, dtype: dtype || Literals.type(value) || :float32, name: options.fetch(:name, "Const"))
        end
        raise TensorStream::ValueError, "a constant must be real, not #{value}" if value.is_a?(Complex) && !value.imaginary.zero?

        value = Float(value) if value.is_a?(Numeric) && !value.integer?
        items, items_type = Conversions.few_items(value, dtype, shape)
        return NativeConstant.new(items, dtype: items_type, shape:, fill: true, **options) if items

        super(value, dtype: dtype || Literals.type(value), shape:, **options)
      end

      # Every input of every node comes through here, so it binds its own arguments.
      def convert_to_tensor(given = nil, type = nil, label = nil, value: given, dtype: type, name: label)
        Inference::Types.check(dtype)
        return value if value.nil? || value.is_a?(TensorStream::Tensor)
        return convert_to_tensor(value.to_int, dtype:, name:) if value.is_a?(Dimension)
        return NativeConstant.new(value, dtype:, name:, internal: true) if NativeConstant.source?(value)

        if value.is_a?(Array) && value.none?(TensorStream::Tensor) && Literals.leaves(value).any?(TensorStream::Tensor)
          return TensorStream.stack(value)
        end

        super(value, dtype: dtype || Literals.type(value), name:)
      end

      def placeholder(dtype, **options)
        Inference::Types.check(dtype)
        super
      end

      # Nested Arrays cannot hold the lengths that follow a 0, and would be too many after large ones. An op makes such a constant.
      def self.empty_inside?(value, shape)
        return false unless shape.is_a?(Array) && shape.all?(Integer) && shape.include?(0) && (value in Numeric | [])

        shape[...-1].to_a.then { |outer| outer.include?(0) || Repeats.many?(1, outer) }
      end

      # If `value` has only a few items for a large shape: those as a Tensor, and the constant's type.
      def self.few_items(value, dtype, shape)
        return unless shape.is_a?(Array) && shape.all?(Integer) && shape.all?(1..) && Repeats.many?(1, shape)

        items = Literals.leaves(value)
        return unless Repeats.many?(items.size, shape) && items.all? { |item| item in Numeric | String | true | false }

        type = dtype || Literals.type(items) || TensorStream::Tensor.detect_type(items.last)
        [Tensor.new((type == :string) ? items.map(&:to_s) : items, dtype: holder(items, type)), type]
      end

      # A type that loses nothing of `items`. Each run's numerics decide how they are rounded or wrapped.
      def self.holder(items, type)
        return :float64 if Inference::Types.float?(type)
        return type unless Inference::Types.integer?(type)

        (items.grep(Numeric).any? { |item| item >= 2**63 }) ? :uint64 : :int64
      end
    end
  end
end
