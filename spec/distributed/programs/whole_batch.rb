# frozen_string_literal: true

# Fits whose results must not depend on how the rows of a batch are shared out. The last batch has one row.
require "json"
require "tensor_stream_rs"

tf = TensorStream
layers = TensorStreamRs::Layers
random = Random.new(1)
x = Array.new(11) { Array.new(3) { random.rand(1..8) } }
targets = x.map { |row| row.sum / 10.0 }
tags = x.each_with_index.map { |row, number| row.map { |id| (id > number) ? id % 2 : -1 } }
options = {seed: 1, optimizer: tf.train.MomentumOptimizer(0.1, 0.5)}

root_mean_square = ->(y, outputs) { tf.sqrt(tf.reduce_mean(tf.square(outputs - y))) }
worst = ->(y, outputs) { tf.reduce_max(tf.abs(outputs - y)) }
regressor = TensorStreamRs::Trainer.new(layers::Dense.new(1), loss: root_mean_square, metrics: {worst:}, **options)
history = regressor.fit(x, targets, epochs: 2, batch_size: 5, verbose: false)

net = layers::Sequential.new(layers::Embedding.new(9, 2), layers::Dense.new(2))
tagger = TensorStreamRs::Trainer.new(
  net,
  loss: :sparse_cross_entropy,
  metrics: %i[auc f1],
  ignore_label: -1,
  accumulate: 2,
  clip_norm: 0.1,
  **options
)
history += tagger.fit(
  x, tags,
  epochs: 3,
  batch_size: 5,
  sample_weights: targets,
  validation: [x, tags],
  early_stopping: 1,
  verbose: false
)

tagger.export("#{ARGV[0]}/model.onnx")
outputs = TensorStreamRs::Model.load("#{ARGV[0]}/model.onnx").predict({input: x.first(1)})["output"]
report = {scores: history.flat_map(&:values), outputs:}
File.write("#{ARGV[0]}/#{TensorStreamRs::Distributed.rank}.json", JSON.generate(report))
