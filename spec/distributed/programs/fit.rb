# frozen_string_literal: true

# A fit whose batches of 7 divide neither by the ranks nor the 43 rows, which leaves a last batch of one.
# FAULT names what the last rank does at step 10: "raise", "exit", a signal, or "cut" in `rake distributed:network`.
# With FAULT=shape, that rank has a wider layer. DROPOUT adds dropout and a batch norm.
require "json"
require "tensor_stream_rs"

def cause(fault)
  File.write("#{ARGV[0]}/fault", Time.now.to_f)
  case fault
  when "raise" then raise "on purpose"
  when "exit" then exit
  when "cut" then system("ip", "link", "set", "far", "down", exception: true)
  else
    Process.kill(fault, Process.pid)
    sleep(20)
  end
end

# For each of 64 units, in how many of 6 rows dropout kept it. Each such row lowers the unit's bias by a third.
def rows_kept_by_dropout
  layers = TensorStreamRs::Layers
  net = layers::Sequential.new(layers::Dense.new(64), layers::Dropout.new(0.5))
  optimizer = TensorStream.train.GradientDescentOptimizer(64)
  trainer = TensorStreamRs::Trainer.new(net, loss: ->(_y, outputs) { outputs }, seed: 1, optimizer:)
  trainer.fit([[0.0]] * 6, [0] * 6, verbose: false)
  net.weights["0/bias"].to_a.map { |bias| (bias * -3).round }
end

layers = TensorStreamRs::Layers
ranks = TensorStreamRs::Distributed
random = Random.new(1)
x = Array.new(43) { Array.new(3) { random.rand(9) } }
y = x.map { |row| (row[0] > row[1]) ? 1 : 0 }

fault = ENV["FAULT"] if ranks.rank == ranks.size - 1
schedule = lambda do |step, _steps|
  cause(fault) if fault && step == 10
  1.0
end

width = (fault == "shape") ? 9 : 8
noise = ENV["DROPOUT"] ? [layers::BatchNorm.new, layers::Dropout.new(0.5)] : []
net = layers::Sequential.new(
  layers::Embedding.new(9, 4),
  layers::Flatten.new,
  layers::Dense.new(width, activation: :tanh),
  noise,
  layers::Dense.new(2)
)
trainer = TensorStreamRs::Trainer.new(
  net,
  loss: :sparse_cross_entropy,
  metrics: %i[accuracy auc],
  optimizer: TensorStream.train.MomentumOptimizer(0.1, 0.5),
  seed: 1,
  schedule:
)
history = trainer.fit(
  x, y,
  epochs: 3,
  batch_size: 7,
  validation: [x.first(10), y.first(10)],
  checkpoints: "#{ARGV[0]}/saved#{ranks.rank}",
  tensorboard: "#{ARGV[0]}/log#{ranks.rank}"
)

report = {history:, weights: net.weights.values.map(&:to_a).flatten, kept: rows_kept_by_dropout}
File.write("#{ARGV[0]}/#{ranks.rank}.json", JSON.generate(report))
