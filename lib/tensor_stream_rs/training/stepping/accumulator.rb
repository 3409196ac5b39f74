# frozen_string_literal: true

module TensorStreamRs
  module Training
    # Adds up the gradients of a step's batches. Dense ones are summed in variables. The sparse ones of an embedding
    # table are fetched as rows and indices, and fed back for the step, so that they stay sparse.
    class Accumulator
      # What one batch runs. The op `sums` adds its dense gradients up, and `rows` has the sparse ones by variable name.
      Gathering = Struct.new(:sums, :rows, :variables, :dense_names)
      # The op that takes the step, and the placeholders for each table's rows.
      Finish = Struct.new(:op, :rows)

      def initialize(descent)
        @descent = descent
        @sums = {}
        @finishes = {}
      end

      # They are zero between steps, so no checkpoint holds them.
      def variables = @sums.values

      def clear
        variables.each { |sum| sum.load(Tensor.new(shape: sum.shape.to_a, dtype: sum.dtype)) }
      end

      # @param pairs [Array] of a gradient and its variable
      # @return [Gathering]
      def build(pairs)
        additions = {}
        rows = {}
        pairs.each do |gradient, variable|
          sparse = Distributed::RowGradient.of(gradient, variable)
          if sparse
            rows[variable.name] = sparse
          else
            additions[variable.name] = sum_for(variable).assign_add(gradient)
          end
        end
        Gathering.new(TF.group(additions.values), rows, pairs.map(&:last), additions.keys)
      end

      # The step that follows such batches. Traces of different shapes may reach different weights.
      # @return [Finish]
      def finish(gatherings)
        dense = gatherings.flat_map(&:dense_names).uniq
        sparse = gatherings.flat_map { |gathering| gathering.rows.keys }.uniq
        @finishes[[dense, sparse]] ||= begin
          weights = gatherings.flat_map(&:variables).uniq(&:name)
          yield -> { build_finish(weights, dense.to_set, sparse.to_set) }
        end
      end

      # @param fetched [Array<Hash{String => Array(Tensor, Tensor)}>] each batch's rows and indices
      def feeds(finish, fetched)
        feeds = {}.compare_by_identity
        finish.rows.each do |name, placeholders|
          parts = fetched.filter_map { |batch| batch[name] }
          feeds[placeholders.rows] = joined(parts.map(&:first))
          feeds[placeholders.indices] = joined(parts.map(&:last))
        end
        feeds
      end

      private

      def sum_for(variable)
        @sums[variable.name] ||= begin
          zeros = TF.zeros(variable.shape, variable.dtype)
          TF.variable(zeros, name: "#{variable.name}/sum", trainable: false)
        end
      end

      def build_finish(weights, dense, sparse)
        rows = {}
        pairs = weights.map do |variable|
          terms = []
          terms << sum_for(variable) if dense.include?(variable.name)
          if sparse.include?(variable.name)
            rows[variable.name] = fed_rows(variable)
            terms << rows.fetch(variable.name).scattered(variable)
          end
          [terms.reduce(:+), variable] #: pair
        end
        step = @descent.build(pairs, [])
        clearing = dense.map { |name| @sums.fetch(name) }.map { |sum| sum.assign(TF.zeros(sum.shape, sum.dtype)) }
        Finish.new(TF.group([step, *clearing]), rows)
      end

      def fed_rows(variable)
        rows = TF.placeholder(variable.dtype, [nil, *variable.shape.to_a.drop(1)])
        Distributed::RowGradient.new(rows, TF.placeholder(:int64, [nil]))
      end

      # Concatenates the parts, and pads them with zeros to a power of two, as each new length needs a new plan.
      def joined(parts)
        first = parts.fetch(0)
        count = parts.sum { |part| part.shape.fetch(0) }
        shape = [1 << (count - 1).bit_length, *first.shape.drop(1)]
        filler = Tensor.new(shape: [shape.fetch(0) - count, *shape.drop(1)], dtype: first.dtype)
        Tensor.from_binary([*parts, filler].map(&:to_binary).join, shape:, dtype: first.dtype)
      end
    end
  end
end
