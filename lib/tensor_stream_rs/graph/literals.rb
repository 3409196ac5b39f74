# frozen_string_literal: true

module TensorStreamRs
  # Chooses the type of a *literal*: a Ruby number or Array that is used as a tensor, such as the 0.5 in `x * 0.5`.
  # @api private
  module Literals
    INT32 = (-2**31...2**31)
    RANGES = {
      int8: -2**7...2**7,
      uint8: 0...2**8,
      int16: -2**15...2**15,
      uint16: 0...2**16,
      int32: INT32,
      uint32: 0...2**32,
      int64: -2**63...2**63,
      uint64: 0...2**64
    }.freeze
    NARROW = %i[int8 uint8 int16 uint16].freeze

    class << self
      # A literal's own type: int32, int64 or the current float type.
      # @return [Symbol, nil] nil if `value` is empty, or holds anything but numbers
      def type(value)
        case value
        when Integer then INT32.cover?(value) ? :int32 : :int64
        when Dimension then type(value.to_int)
        when Numeric then float_type
        when Array then common_type(leaves(value))
        end
      end

      # Makes `value` a tensor, to be the other operand of `partner`. It takes the partner's type, unless that is an
      # integer type which would lose its fraction or its high bits.
      # @param exact [Boolean] whether even a whole Float stays a float, as it must in a division
      def operand_for(partner, value, exact: false)
        return value if value.is_a?(TensorStream::Tensor)
        return operand_for(partner, value.to_int) if value.is_a?(Dimension)

        partner_type = partner.data_type
        return native_operand(value, partner_type) if NativeConstant.source?(value)

        own_type = type(value)
        return TensorStream.convert_to_tensor(value, dtype: partner_type) unless own_type
        return float_operand(value, partner_type) unless Inference::Types.integer?(partner_type)

        stays_float = Inference::Types.float?(own_type) && (exact || fractional?(value))
        return TensorStream.convert_to_tensor(value, dtype: own_type) if stays_float

        integer_operand(value, partner_type, partner.graph.numerics)
      end

      # {operand_for} a sum, difference, product or power. A whole Float would take an integer partner's type, so
      # `uint8_pixels - 128.0` could wrap. It becomes an int32 instead.
      def arithmetic_operand_for(partner, value)
        return operand_for(partner, value) unless needs_int32?(partner, value)

        integer_operand(value, :int32, partner.graph.numerics)
      end

      # Whether `value` is whole Floats, and its partner a tensor of 8-bit or 16-bit integers.
      def needs_int32?(partner, value)
        return false unless partner.is_a?(TensorStream::Tensor) && NARROW.include?(partner.data_type)

        Inference::Types.float?(type(value)) && !fractional?(value)
      end

      # The items of nested Arrays, or a single value, as a flat Array.
      def leaves(value)
        value.is_a?(Array) ? value.flatten : [value]
      rescue ArgumentError
        raise TensorStream::ValueError, "an Array that contains itself cannot be a tensor"
      end

      # The type of a bare Float.
      def float_type = BuildContext.current.float_type

      private

      def common_type(items)
        return if items.empty? || !items.all?(Numeric)
        return float_type unless items.all?(Integer)

        items.minmax.all?(INT32) ? :int32 : :int64
      end

      def fractional?(value)
        leaves(value).any? { |item| !item.real? || !(item % 1).zero? }
      end

      # A Tensor or a Numo array takes a float partner's type. Otherwise it keeps its own, and the two are promoted.
      def native_operand(value, partner_type)
        return TensorStream.convert_to_tensor(value) unless Inference::Types.float?(partner_type)

        TensorStream.convert_to_tensor(value, dtype: partner_type)
      end

      # It takes the type even if that cannot hold it, but is then marked.
      def float_operand(value, type)
        constant = TensorStream.convert_to_tensor(value, dtype: type)
        loss = LiteralLoss.in_type(leaves(value), type)
        LiteralLoss.mark(constant, loss) if loss
        constant
      end

      # Whole numbers take the preferred type if it holds them, or else a wider one, and then so does the result.
      def integer_operand(value, preferred, numerics)
        extremes = leaves(value).minmax
        candidates = [Inference::Types.canonical(preferred), :int32, :int64, :uint64]
        fitting = candidates.find { |type| extremes.all?(RANGES.fetch(type)) }
        return TensorStream.convert_to_tensor(value, dtype: preferred) if Inference::Types.same?(fitting, preferred)

        constant = TensorStream.convert_to_tensor(value, dtype: wider_type(fitting, preferred, numerics))
        # No integer type holds it, but it can still be compared.
        LiteralLoss.mark(constant, LiteralLoss::RANGE) unless fitting
        constant
      end

      # Where integers keep their declared widths, no type holds both a signed operand and a number beyond int64.
      def wider_type(fitting, preferred, numerics)
        is_signed = Inference::Types::SIGNED.include?(Inference::Types.canonical(preferred))
        no_common_integer = fitting.nil? || (fitting == :uint64 && is_signed)
        return :float64 if no_common_integer && numerics == :tensorflow

        fitting || :int64
      end
    end
  end
end
