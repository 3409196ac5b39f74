# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    module Shared
      # Finds categories, labels and words in a model's lists.
      module Lookups
        private

        # The position of each element in a list of keys, or -1. Of equal keys, the last counts.
        # @param keys [Tensor]
        def positions_in(keys, x)
          if (keys.dtype == :string) != (x.dtype == :string)
            raise FormatError, "its keys are #{keys.dtype}, but its input is #{x.dtype}"
          end

          listed = keys.reshape(-1).to_a
          by_key = listed.each_with_index.to_h { |key, position| [sort_key(key), position] }
          order = by_key.sort_by(&:first).map(&:last)
          sorted = Tensor.new(listed.values_at(*order), dtype: keys.dtype)
          found = op(:find_sorted, x, sorted, single: x.dtype == :float32)
          entries(Tensor.new([-1, *order], dtype: :int64), found + 1)
        end

        # The entries of a vector, in the shape of the positions.
        def entries(vector, positions) = op(:gather, vector, positions, axis: 0)

        # `x`, in a run where all the flags are true. Any other raises.
        def asserted(x, flags, message)
          check = TensorStream._op(:assert_equal, flags.node, Value.from(true).node, message:)
          Value.of(TensorStream._op(:identity, x.node, check))
        end

        # The engine's order: strings by their bytes, and NaN last.
        def sort_key(key)
          case key
          when String then key.b
          when Float then key.nan? ? [1, 0.0] : [0, key + 0.0]
          else key
          end
        end

        # The one of an op's alternative lists that it was given.
        # @param lists [Hash{Symbol => Array, Tensor, nil}] by their type. A Tensor has a type of its own.
        # @return [Tensor]
        def one_list(role, **lists)
          given = lists.reject { |_, list| list.nil? || list == [] }
          raise FormatError, "it must have one list of #{role}, not #{given.size}" unless given.size == 1

          dtype, list = given.first
          list.is_a?(Tensor) ? list.reshape(-1) : Tensor.new(list, dtype:)
        end
      end
    end
  end
end
