# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    module Shared
      # Padding with a constant, where a negative amount crops instead.
      module Padding
        # How much to add before and after one axis, as int64 scalars.
        Margins = Struct.new(:before, :after)

        private

        # @param amounts [Array] for each axis, a pair of operands
        # @param filler [Object, nil] an operand; by default zero
        def padded(x, amounts, filler = nil)
          margins = amounts.map { |before, after| Margins.new(Value.from(before), Value.from(after)) }
          whole = x.beneath_transpose do |stored, layout|
            added = layout.arrange(margins).flat_map(&:to_a).map { |amount| map(:max, amount, 0) }
            grown(stored, Value.vector(added).reshape([x.rank, 2]), filler)
          end
          margins.each_with_index.reduce(whole) { |rest, (pair, axis)| cropped(rest, axis, pair.before, pair.after) }
        end

        # @param table [Value] of shape [rank, 2], with no negative amount
        def grown(x, table, filler)
          with_zeros = op(:pad, x, table)
          return with_zeros if filler.nil? || [0, false].include?(Value.from(filler).known)

          inside = op(:pad, Value.from(true).expand(x.shape), table)
          where(inside, with_zeros, filler)
        end

        # Removes from one axis whichever of the amounts are negative.
        def cropped(x, axis, before, after)
          return x if [before, after].all? { |amount| amount.constant && amount.known >= 0 }

          x.slice(axis, -map(:min, before, 0), x.size(axis) + map(:min, after, 0))
        end
      end
    end
  end
end
