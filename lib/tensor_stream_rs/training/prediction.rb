# frozen_string_literal: true

module TensorStreamRs
  module Training
    # Runs a net on inputs, batch by batch, and joins the results.
    class Prediction
      # In place of the class of scores that hold a NaN.
      NO_CLASS = -1

      # For each output that is no regression, by its key: the nodes of its class `:numbers`, and if a row has several,
      # of the `:counts` of those that are not padding.
      def self.classes(objective, trace)
        heads = objective.heads_with_losses.reject { |head| Losses.regression?(head.loss) && !head.reads_classes? }
        Training.refuse("classify needs a loss or a metric of classes; predict gives the outputs") if heads.empty?

        heads.to_h { |head| [head.key, classes_of(head, trace)] }
      end

      def self.classes_of(head, trace)
        output = head.key.nil? ? trace.outputs : Trace.output(trace.outputs, head.key)
        scores = Outputs.new(output, head.loss)
        numbers = classes_unless_nan(scores)
        is_column = scores.classes == 1 && numbers.shape.ndims.to_i > 1
        numbers = TF.squeeze(numbers, [-1]) if is_column
        return {numbers:} unless numbers.shape.ndims.to_i > 1

        {numbers:, counts: own_steps(scores, trace)}
      end

      # How many of each row's outputs are its own, and not those of the padding that ragged rows were given.
      def self.own_steps(scores, trace)
        shape = TF.shape(scores.tensor)
        all_steps = TF.fill(shape[...1], shape[1])
        ragged = trace.ragged_inputs
        return all_steps if ragged.empty?

        mask = scores.mask
        if mask.is_a?(TensorStream::Tensor) && mask.shape.ndims == 2
          return TF.reduce_max(TF.cast(mask, :int32) * TF.range(1, shape[1] + 1), 1)
        end
        return all_steps if scores.tensor.shape.ndims == 2

        # With no mask, outputs go with the steps of the input that is as wide.
        ragged.reduce(all_steps) do |steps, (input, lengths)|
          TF.where(TF.equal(TF.shape(input)[1], shape[1]), lengths, steps)
        end
      end

      def self.classes_unless_nan(scores)
        numbers = scores.predicted_classes
        is_nan = TF.is_nan(TF.cast(scores.tensor, :float32))
        is_nan = TF.reduce_any(is_nan, -1) unless scores.binary?
        TF.where(is_nan, TF.zeros_like(numbers) + NO_CLASS, numbers)
      end
      private_class_method :classes_of, :own_steps, :classes_unless_nan

      def initialize(network, data)
        @network = network
        @data = data
      end

      # @return [Tensor, Hash, Array]
      def outputs = run(:predict) { |program| program.trace.outputs }

      # @return [Array, Hash] names if the classes have them, and otherwise numbers
      def labels
        by_key = run(:classify, &:classes).to_h { |key, found| [key, named(without_padding(found), key)] }
        by_key.fetch(nil, by_key) # The key is nil if the net has one output.
      end

      private

      def without_padding(found)
        rows = found.fetch(:numbers).to_a
        counts = found[:counts]
        counts ? rows.zip(counts.to_a).map { |row, count| row.first(count) } : rows
      end

      def named(rows, key)
        bad_row = rows.index { |row| [row].flatten.include?(NO_CLASS) }
        Training.refuse("the scores of row #{bad_row} are NaN, so it has no class") if bad_row

        names = @network.schema.classes[key.to_s]
        return rows unless names

        Training.each_part(rows) do |number|
          names.fetch(number) { Training.refuse("the net has more classes than the #{names.size} that have names") }
        end
      end

      def run(use)
        results = []
        Background.open(@data.stream?) do |worker|
          @data.items(@network.seed).each_entry do |item|
            table = @data.batch(item).table
            worker.wait
            program = @network.program(use, table)
            fetch = yield program
            worker.start { results << run_batch(program, fetch, table) }
          end
        end
        Training.refuse(Pass::NO_BATCHES) if results.empty?

        join(results)
      end

      def run_batch(program, fetch, table)
        @network.session.run([fetch], feed_dict: program.trace.feeds(table), as: :tensor).first
      end

      # Joins the batches' results, which are tensors, or Hashes or Arrays of them.
      def join(results)
        first = results.fetch(0)
        case first
        when Hash then first.keys.to_h { |key| [key, join(results.map { |result| result[key] })] }
        when Array then results.transpose.map { |parts| join(parts) }
        else results.one? ? first : join_rows(results)
        end
      end

      def join_rows(parts)
        first = parts.fetch(0)
        row = first.shape.drop(1)
        unless first.rank.positive? && parts.all? { |part| part.shape.drop(1) == row }
          Training.refuse("the batches' outputs have different shapes, or no rows, so predict each batch alone")
        end

        rows = parts.sum { |part| part.shape.fetch(0) }
        Tensor.from_binary(parts.map(&:to_binary).join, shape: [rows, *row], dtype: first.dtype)
      end
    end
  end
end
