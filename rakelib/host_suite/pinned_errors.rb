# frozen_string_literal: true

module HostSuite
  # An example that expects an error of the Ruby evaluator. `right` is what its first failing expectation must get
  # instead, and `context` tells apart the examples that one line defines.
  PinnedError = Struct.new(:location, :context, :error, :right) do
    def example?(example)
      "#{example["file_path"]}:#{example["line_number"]}" == "./spec/#{location}" && example["full_description"].include?(context)
    end

    def right?(example) = example.dig("exception", "message").to_s.match?(/^ *got: #{Regexp.escape(right.delete_suffix("..."))}/)
  end

  # The right values are PyTorch's, or follow from the definition and from Ruby's `Random`.
  PINNED_ERRORS = [
    ["support/optimizer_spec.rb:171", "nesterov = false", "momentum lags a step", "0.9526"],
    ["support/optimizer_spec.rb:197", "nesterov = false", "momentum lags a step", "[0.9526, 0.5724]"],
    ["support/optimizer_spec.rb:171", "nesterov = true", "momentum lags a step", "1.5277"],
    ["support/optimizer_spec.rb:197", "nesterov = true", "momentum lags a step", "[1.5277, 0.9421]"],
    ["support/optimizer_spec.rb:314", "", "Adagrad never accumulates", "0.01706"],
    ["support/optimizer_spec.rb:340", "", "Adagrad never accumulates", "[0.01706, 0.01706]"],
    ["support/optimizer_spec.rb:391", "optimizer centered", "centered RMSProp has its own formula", "0.0332"],
    ["support/optimizer_spec.rb:418", "optimizer centered", "centered RMSProp has its own formula", "[0.0332, 0.0329]"],
    ["support/ops_spec.rb:1672", "rsqrt", "the gradient of rsqrt has the wrong sign", "-15.8114"],
    ["support/nn_ops_spec.rb:500", "", "so that of l2_normalize is wrong too", "[[[0.1019, 0.1197, 0.1237, 0.1172, ..."],
    ["support/ops_spec.rb:1482", "", "truncated_normal is not cut", "[[-1.5109, -0.4785, -1.0022, -0.755], [-1.2783, 0.665, -1.9487, ..."],
    ["support/ops_spec.rb:319", "", "glorot_uniform gives a vector a fan-in of 1", "[0.1892, -0.0965, 0.4421, 0.4337, -0.3523]"],
    ["support/ops_spec.rb:590", "", "tile by 0 loses its rank", "[[], []]"],
    ["support/ops_spec.rb:22", "", "a read that waits for an assignment gives the old value", "[3, 4, 5]"],
    ["tensor_stream/tensor_spec.rb:264", "", "Float / tensor multiplies", "0.5"]
  ].map { |fields| PinnedError.new(*fields) }.freeze
end
