# frozen_string_literal: true

# Predicts a yes-or-no column of a CSV table from its numbers and categories: ruby customers.rb [TABLE.csv [COLUMN]]
# With no table, it makes one up, of customers who may leave.
require "csv"
require "tensor_stream_rs"

# How tables say that a number is missing.
MISSING = %r{\A(|-+|\?|#?n/?a|nan|nil|none|null)\z}i

class Tabular < TensorStreamRs::Layers::Layer
  include TensorStreamRs::Layers

  # @param category_counts [Hash{String => Integer}] for each column of categories
  def initialize(category_counts)
    @tables = category_counts.transform_values { |count| Embedding.new(count, 4) }
    @head = Sequential.new(BatchNorm.new, Dense.new(32, activation: :relu), Dropout.new(0.1), Dense.new(1))
  end

  def call(columns)
    features = columns.map { |name, values| @tables[name]&.call(values) || values[0.., nil] }
    @head.call(TensorStream.concat(features, 1))
  end
end

def made_up_table(random)
  lines = Array.new(6000) do
    plan = %w[basic plus family].sample(random:)
    region = %w[north south east west].sample(random:)
    months = random.rand(60)
    bill = random.rand(20.0..90.0).round(2)
    loyalty = months / 12.0 - bill / 30 + ((plan == "basic") ? 0 : 2)
    left = (random.rand < 1 / (1 + Math.exp(loyalty))) ? "yes" : "no"
    [plan, region, months, bill, left].to_csv
  end
  "plan,region,months,bill,left\n#{lines.join}"
end

# A column's numbers, with their mean for those that are missing; nil if it holds categories.
def numbers(name, cells)
  present = cells.grep_v(MISSING)
  words, parsed = present.partition { |cell| Float(cell, exception: false).nil? }
  return if parsed.size <= words.size

  abort "#{name} holds numbers, but also #{words.first.inspect}. Correct that, or leave the cell empty." if words.any?
  mean = parsed.sum { |cell| Float(cell) } / parsed.size
  puts "#{name}: #{cells.size - present.size} missing, filled with the mean" if present.size < cells.size
  cells.map { |cell| MISSING.match?(cell) ? mean : Float(cell) }
end

random = Random.new(1)
text = ARGV[0] ? File.read(ARGV[0], encoding: "BOM|UTF-8") : made_up_table(random)
table = CSV.parse(text, headers: true, skip_blanks: true, strip: true)
target = ARGV.fetch(1, table.headers.last)
abort "#{target} must be a column with two values" unless table.headers.include?(target) && table[target].compact.uniq.size == 2
rows = table.select { |row| row[target] }.shuffle(random:)

category_counts = {}
columns = (table.headers - [target]).to_h do |name|
  cells = rows.map { |row| row[name].to_s }
  values = numbers(name, cells)
  next [name, values] if values

  codes = cells.uniq.sort.each_with_index.to_h
  category_counts[name] = codes.size
  [name, cells.map(&codes)]
end
puts "numbers: #{(columns.keys - category_counts.keys).join(", ")}", "categories: #{category_counts.keys.join(", ")}"

labels = rows.map { |row| row[target] }
part = ->(range) { [columns.transform_values { |values| values[range] }, labels[range]] }
test = part.call(...rows.size / 5)
train = part.call((rows.size / 5)..)

net = Tabular.new(category_counts)
trainer = TensorStreamRs::Trainer.new(net, loss: :binary_cross_entropy, metrics: %i[accuracy auc], classes: labels.uniq.sort, seed: 1)
trainer.fit(*train, epochs: 50, batch_size: 64, validation: 0.1, early_stopping: 3)
puts trainer.evaluate(*test).map { |name, value| format("%s %.3f", name, value) }.join("  ")
