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
        found = heads.to_h do |head|
          scores = Outputs.new(head.key.nil? ? outputs : Trace.output(outputs, head.key), head.loss)
          numbers = classes_unless_nan(scores)
          [head.key, (scores.classes == 1 && numbers.shape.ndims.to_i > 1) ? TF.squeeze(numbers, [-1]) : numbers]
        end
        found.fetch(nil, found)
      end

      def self.classes_unless_nan(scores)
        numbers = scores.predicted_classes
        is_nan = TF.is_nan(TF.cast(scores.tensor, :float32))
        TF.where(scores.binary? ? is_nan : TF.reduce_any(is_nan, -1), TF.zeros_like(numbers) + NO_CLASS, numbers)
      end
      private_class_method :classes_unless_nan

      def initialize(network, data)
        @network = network
        @data = data
      end

      # @return [Tensor, Hash, Array]
      def outputs = run(:predict) { |program| program.trace.outputs }

      # @return [Array, Hash] names if the classes have them, and otherwise numbers
      def labels
        numbers = run(:classify, &:classes)
        numbers.is_a?(Hash) ? numbers.to_h { |key, part| [key, named(part, key)] } : named(numbers, nil)
      end

      private

      def named(numbers, key)
        row = numbers.reshape(numbers.shape.fetch(0), -1).to_a.index { |own| own.include?(NO_CLASS) }
        Training.refuse("the scores of row #{row} are NaN, so it has no class") if row
        names = @network.schema.classes[key.to_s] or return numbers.to_a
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
            fetches = [yield(program)]
            worker.start { results << @network.session.run(fetches, feed_dict: program.trace.feeds(table), as: :tensor).first }
          end
        end
        results.empty? ? Training.refuse(Pass::NO_BATCHES) : join(results)
      end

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
        Tensor.from_binary(parts.map(&:to_binary).join, shape: [parts.sum { |part| part.shape.fetch(0) }, *row], dtype: first.dtype)
      end
    end
  end
end
