# frozen_string_literal: true

# Trains a convolutional network with batch normalisation on Fashion-MNIST. Given a path, it also exports the model there.
require "tensor_stream_rs"
require_relative "fashion_mnist_data"

layers = TensorStreamRs::Layers
block = ->(filters) { [layers::Conv2D.new(filters, 3, padding: :same, bias: false), layers::MaxPool2D.new, layers::BatchNorm.new, :relu] }
net = layers::Sequential.new(
  ->(images) { TensorStream.to_float(images[:ellipsis, nil]) / 255 },
  block.call(16), block.call(32), layers::Flatten.new,
  layers::Dense.new(128, activation: :relu), layers::Dropout.new(0.2), layers::Dense.new(10)
)
net.summary([nil, 28, 28])

trainer = TensorStreamRs::Trainer.new(net, loss: :sparse_cross_entropy, metrics: [:accuracy], seed: 1,
  optimizer: TensorStream::Train::AdamWOptimizer.new(0.003), schedule: :cosine, warmup: 100)
trainer.fit(*FashionMnist.train, epochs: 5, batch_size: 100, validation: FashionMnist.test)
trainer.export(ARGV[0]) if ARGV[0]
