# frozen_string_literal: true

module TensorStreamRs
  module Training
    # Runs a net on inputs, batch by batch, and joins the results.
    class Prediction
      # In place of the class of scores that hold a NaN.
      NO_CLASS = -1

      # The nodes of the predicted class numbers: one, or a Hash of those of the outputs that are no regressions.
      def self.classes(objective, outputs)
        heads = objective.heads_with_losses.reject { |head| Losses.regression?(head.loss) && !head.reads_classes? }
        Training.refuse("classify needs a loss or a metric of classes; predict gives the outputs") if heads.empty?

        by_key = heads.to_h { |head| [head.key, classes_of(head, outputs)] }
        by_key.fetch(nil, by_key) # The key is nil if the net has one output.
      end

      def self.classes_of(head, outputs)
        output = head.key.nil? ? outputs : Trace.output(outputs, head.key)
        scores = Outputs.new(output, head.loss)
        numbers = classes_unless_nan(scores)
        is_column = scores.classes == 1 && numbers.shape.ndims.to_i > 1
        is_column ? TF.squeeze(numbers, [-1]) : numbers
      end

      def self.classes_unless_nan(scores)
        numbers = scores.predicted_classes
        is_nan = TF.is_nan(TF.cast(scores.tensor, :float32))
        is_nan = TF.reduce_any(is_nan, -1) unless scores.binary?
        TF.where(is_nan, TF.zeros_like(numbers) + NO_CLASS, numbers)
      end
      private_class_method :classes_of, :classes_unless_nan

      def initialize(network, data)
        @network = network
        @data = data
      end

      # @return [Tensor, Hash, Array]
      def outputs = run(:predict) { |program| program.trace.outputs }

      # @return [Array, Hash] names if the classes have them, and otherwise numbers
      def labels
        numbers = run(:classify, &:classes)
        return named(numbers, nil) unless numbers.is_a?(Hash)

        numbers.to_h { |key, part| [key, named(part, key)] }
      end

      private

      def named(numbers, key)
        rows = numbers.reshape(numbers.shape.fetch(0), -1).to_a
        bad_row = rows.index { |row| row.include?(NO_CLASS) }
        Training.refuse("the scores of row #{bad_row} are NaN, so it has no class") if bad_row

        names = @network.schema.classes[key.to_s]
        return numbers.to_a unless names

        Training.each_part(numbers.to_a) do |number|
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
