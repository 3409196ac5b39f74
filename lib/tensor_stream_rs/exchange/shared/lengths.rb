# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    module Shared
      # PyTorch writes the shape of an Expand as `where(shape == -1, 1, shape)`. These fold that while importing, so
      # that its lengths stay known. Each gives nil if its operands are anything else.
      module Lengths
        private

        def compared_lengths(shape, numbers)
          return unless !shape.constant && shape.items && numbers.constant && numbers.dims == shape.dims

          pairs = shape.list.zip(numbers.known)
          return unless pairs.all? { |item, number| item.constant || (item.is_a?(Length) && number.negative?) }

          Value.from(pairs.map { |item, number| item.known == number }, :boolean)
        end

        def chosen_lengths(flags, if_true, if_false)
          choices = [if_true, if_false]
          return unless flags.constant && choices.all? { |x| x.dtype == :int64 && x.dims == flags.dims && x.items }
          return if choices.all?(&:constant)

          Value.vector(flags.known.each_with_index.map { |flag, at| (flag ? if_true : if_false).list.fetch(at) })
        end
      end
    end
  end
end
