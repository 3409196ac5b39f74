# frozen_string_literal: true

require_relative "app"

file = ENV.fetch("MODEL_FILE", "fashion_mnist.onnx")
abort "#{file} is missing. Run train.rb first." unless File.file?(file)
run App.new(TensorStreamRs::Model.load(file))
