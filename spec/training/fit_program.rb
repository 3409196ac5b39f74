# frozen_string_literal: true

# A fit with dropout, batch norm, shuffling, accumulation and a schedule, and no seed but the checkpoint's.
# It sends itself the signal in SIGNAL at the step in AT, and writes its weights and history to the folder in ARGV.
require "json"
require "tensor_stream_rs"

layers = TensorStreamRs::Layers
random = Random.new(1)
x = Array.new(90) { Array.new(4) { random.rand } }
y = x.map { |row| (row[0] > row[1]) ? 1 : 0 }

schedule = lambda do |step, steps|
  if step.to_s == ENV["AT"]
    Process.kill(ENV["SIGNAL"], Process.pid)
    sleep(5)
  end
  1 - step.fdiv(steps)
end

net = layers::Sequential.new(
  layers::Dense.new(16),
  layers::BatchNorm.new,
  :relu,
  layers::Dropout.new(0.3),
  layers::Dense.new(2)
)
trainer = TensorStreamRs::Trainer.new(
  net,
  loss: :sparse_cross_entropy,
  metrics: [:auc],
  optimizer: TensorStream::Train::AdamWOptimizer.new(0.05),
  seed: ENV["SEED"]&.to_i,
  accumulate: 2,
  schedule:
)
history = trainer.fit(
  x, y,
  epochs: 4,
  batch_size: 8,
  validation: [x, y.reverse],
  early_stopping: 9,
  checkpoints: ARGV[0],
  checkpoint_every: 4,
  keep: 2,
  verbose: false
)

result = {history:, weights: net.weights.transform_values(&:to_a)}
File.write("#{ARGV[0]}/result.json", JSON.generate(result))
