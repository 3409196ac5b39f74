# frozen_string_literal: true

module TensorStreamRs
  module InformersAdapter
    # Finds out whether padding is part of a model's answer. In some, such as ConvBERT, it leaks past the mask.
    module PaddingTrial
      TOLERANCE = 1e-4

      class << self
        # @param group [LengthGroups::Group] some texts of `feeds` that are padded there
        # @yieldparam feeds [Hash{String => Array}] for the block to run; it gives a batch for each output
        def matters?(feeds, group, &run)
          padded = feeds.transform_values { |batch| [batch.fetch(group.rows.first)] }
          bare = feeds.transform_values { |batch| group.take_from(batch).first(1) }
          alone = first_answer(bare, &run)
          return false if close?(first_answer(padded, &run), alone)

          # A dynamically quantized model rounds by the range of a whole batch. Padding is then one noise among others.
          beside_another = bare.transform_values { |rows| rows + rows.map(&:rotate) }
          close?(first_answer(beside_another, &run), alone)
        end

        private

        def first_answer(feeds) = yield(feeds).map { |batch| batch.first }.flatten

        def close?(numbers, others)
          return false unless numbers.size == others.size

          numbers.each_with_index.all? do |number, position|
            (number - others.fetch(position)).abs <= TOLERANCE * [number.abs, 1].max
          end
        end
      end
    end
  end
end
