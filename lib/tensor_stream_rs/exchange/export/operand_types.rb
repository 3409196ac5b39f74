# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    # Which types each ONNX op takes, by both ONNX's definition and ONNX Runtime's kernels. Where an op lacks a type, it
    # is computed in a wider one, the *carrier*, and its result is cast back, which wraps as the narrow op would.
    module OperandTypes
      BYTES = %i[int8 uint8].freeze
      SHORTS = %i[int16 uint16].freeze
      WIDE_UNSIGNED = %i[uint32 uint64].freeze

      # The types that are carried. Sums and moves give the same bits for uint64 as for int64, but comparisons do not.
      CARRIED = {
        %w[CumSum Einsum ReduceProd ReduceSum] => BYTES + SHORTS + WIDE_UNSIGNED,
        %w[MatMul] => BYTES + SHORTS,
        %w[Pow ReduceMean] => [*BYTES, *SHORTS, :uint32],
        %w[ArgMax ArgMin ReduceMax ReduceMin] => [:boolean, *SHORTS, :uint32],
        %w[TopK] => %i[boolean uint16 uint32],
        %w[Clip Max Min] => [:boolean, *SHORTS],
        %w[Greater GreaterOrEqual Less LessOrEqual] => %i[boolean],
        %w[Neg] => %i[uint8 uint16 uint32 uint64],
        %w[Pad] => SHORTS,
        %w[Where] => [:boolean, *SHORTS, :uint64],
        %w[MaxPool] => [*SHORTS, :int32, :uint32]
      }.flat_map { |ops, types| ops.product([types]) }.to_h.freeze

      # These take strings and booleans too, as they only move or match elements.
      ANY_TYPE = %w[
        Cast Concat Equal Expand Gather GatherElements GatherND If Loop Reshape ScatterND Shape Size Slice Split Squeeze
        Tile Transpose Unique Unsqueeze Where
      ].freeze
      WITH_BOOLEANS = %w[And NonZero Not Or Pad].freeze
      WITHOUT_UINT64 = %w[ArgMax ArgMin MaxPool Pow ReduceMax ReduceMean ReduceMin TopK].freeze
      ONLY_FLOATS = %w[AveragePool Erf Exp LogSoftmax Softmax Tanh].freeze
      COMPARISONS = %w[Greater GreaterOrEqual Less LessOrEqual].freeze

      class << self
        # @return [Symbol] the type in which `op` computes values of `dtype`
        # @raise [Unsupported] if there is none
        def carrier(op, dtype)
          return (op == "MaxPool") ? :float64 : :int64 if CARRIED[op]&.include?(dtype)
          raise Unsupported, "ONNX's #{op} takes no #{dtype}" unless takes?(op, dtype)

          dtype
        end

        # The numbers that a type holds.
        def range(dtype)
          return -Float::INFINITY..Float::INFINITY if Inference::Types.float?(dtype)
          return 0..1 if dtype == :boolean

          integers = Literals::RANGES.fetch(dtype)
          integers.begin..integers.end - 1
        end

        # Where `op` has the operands of its own type, as opposed to flags, axes and the like.
        def positions(op)
          case op
          when "Where" then 1..2
          when "Clip", "MatMul", "Max", "Min", "Pow", *COMPARISONS then 0..2
          when "Loop" then 1..1
          else 0..0
          end
        end

        private

        def takes?(op, dtype)
          return true if ANY_TYPE.include?(op) || Inference::Types.float?(dtype)
          return false if ONLY_FLOATS.include?(op)

          case dtype
          when :string then false
          when :boolean then WITH_BOOLEANS.include?(op)
          when :uint64 then !WITHOUT_UINT64.include?(op)
          else op != "MaxPool" || dtype != :int64
          end
        end
      end
    end
  end
end
