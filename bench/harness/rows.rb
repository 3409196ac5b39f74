# frozen_string_literal: true

require_relative "measurement"
require_relative "real_model"

# In the order of the tables. Files that are not named here follow.
first = %w[regression perceptron mlp cnn rnn embedding matmul elementwise sum argmax softmax transpose loop]
first += %w[resnet mobilenet gpt lstm recommender]
first.each { |name| require_relative "../workloads/#{name}" }
Dir[File.expand_path("../{workloads,measurements}/*.rb", __dir__)].each { |file| require file }
