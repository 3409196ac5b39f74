# frozen_string_literal: true

require_relative "../harness/measurement"

module Bench
  class TensorChurn < Measurement
    row "tensor_churn", "peak memory making and dropping 10,000 tensors of 4 MB, against 1,000"

    def measure
      binary = uniform([1_000_000]).to_binary
      few, many = [1000, 10_000].map do |count|
        memory_around { count.times { Tensor.from_binary(binary, shape: [1_000_000], dtype: :float32) } }.last
      end
      [finding(title, many, few, :bytes, goal: 1.2)]
    end
  end
end
