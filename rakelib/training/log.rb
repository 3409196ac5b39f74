# frozen_string_literal: true

# Logs a fit that is broken off and resumed, a histogram and an image, and leaves the fit's history for read_log.py.
require "json"
require "tensor_stream_rs"

folder = ARGV[0]
fit = lambda do |&block|
  trainer = TensorStreamRs::Trainer.new(TensorStream.layers::Dense.new(1), loss: :mse, seed: 1)
  trainer.fit([[1.0], [2.0]], [3.0, 5.0], epochs: 4, validation: [[[3.0]], [7.0]], checkpoints: "#{folder}/saved", tensorboard: "#{folder}/log", verbose: false, &block)
end
fit.call { |epoch| break if epoch == 3 }
File.write("#{folder}/history.json", JSON.generate(fit.call))
TensorStreamRs::TensorBoard.open("#{folder}/log") do |board|
  board.histogram("squares", Array.new(100) { |number| number**2 }, step: 5)
  board.image("colours", [[[255, 0, 0], [0, 9, 255]]], step: 5)
end
