# frozen_string_literal: true

# Predicts a yes-or-no column of a CSV table from its numbers and categories: ruby customers.rb [TABLE.csv COLUMN]
# With no table, it makes one up, of customers who may leave.
require "csv"
require "tensor_stream_rs"

random = Random.new(1)
made_up = Array.new(6000) do
  plan, region, months, bill = %w[basic plus family].sample(random:), %w[north south east west].sample(random:), random.rand(60), random.rand(20.0..90.0)
  loyalty = months / 12.0 - bill / 30 + ((plan == "basic") ? 0 : 2)
  [plan, region, months, bill.round(2), (random.rand < 1 / (1 + Math.exp(loyalty))) ? "yes" : "no"].to_csv
end
table = CSV.parse(ARGV[0] ? File.read(ARGV[0], encoding: "BOM|UTF-8") : "plan,region,months,bill,left\n#{made_up.join}", headers: true, skip_blanks: true, strip: true, converters: :float)
target = ARGV.fetch(1, table.headers.last)
abort "#{target} must be a column with two values" unless table.headers.include?(target) && table[target].compact.uniq.size == 2
rows = table.select { |row| row[target] }.shuffle(random:)
numeric, categorical = (table.headers - [target]).partition { |name| table[name].compact.all?(Float) && table[name].any? }
codes = [*categorical, target].to_h { |name| [name, rows.map { |row| row[name].to_s }.uniq.sort.each_with_index.to_h] }
means = numeric.to_h { |name| [name, table[name].compact.then { |values| values.sum / values.size }] }
columns = ->(part) { codes.to_h { |name, code| [name, part.map { |row| code[row[name].to_s] }] }.merge(means.to_h { |name, mean| [name, part.map { |row| row[name] || mean }] }) }

class Tabular < TensorStreamRs::Layers::Layer
  include TensorStreamRs::Layers

  def initialize(codes)
    @tables = codes.transform_values { |code| Embedding.new(code.size, 4) }
    @head = Sequential.new(BatchNorm.new, Dense.new(32, activation: :relu), Dropout.new(0.1), Dense.new(1))
  end

  def call(inputs) = @head.call(TensorStream.concat(inputs.map { |name, values| @tables[name]&.call(values) || values[0.., nil] }, 1))
end

test, train = [rows.shift(rows.size / 5), rows].map { |part| columns.call(part).then { |all| [all.except(target), all[target]] } }
trainer = TensorStreamRs::Trainer.new(Tabular.new(codes.except(target)), loss: :binary_cross_entropy, metrics: %i[accuracy auc], seed: 1)
trainer.fit(*train, epochs: 50, batch_size: 64, validation: test, early_stopping: 3)
puts trainer.evaluate(*test).map { |name, value| format("%s %.3f", name, value) }.join("  ")
