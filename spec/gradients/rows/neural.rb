# frozen_string_literal: true

GradientTable.rows do
  batches = [
    # the left one's batch axes, the right one's, and whether the Ruby evaluator can multiply them
    [[], [], true],
    [[2], [2], true],
    [[2], [], false],
    [[], [2], false],
    [[2, 1], [2], false]
  ]
  [false, true].product([false, true]) do |transpose_a, transpose_b|
    flags = {transpose_a:, transpose_b:}
    left = transpose_a ? [3, 2] : [2, 3]
    right = transpose_b ? [4, 3] : [3, 4]
    batches.each do |left_batch, right_batch, ruby|
      label = "batches #{left_batch} and #{right_batch}, #{flags}"
      row(:mat_mul, label, left_batch + left, right_batch + right, ruby:) { |x, y| ts.matmul(x, y, **flags) }
    end
  end

  row(:bias_add, "last axis", [2, 2, 3], [3]) { |x, bias| ts.nn.bias_add(x, bias) }
  row(:bias_add, "NCHW", [2, 3, 1, 2], [3], ruby: false) { |x, bias| ts.nn.bias_add(x, bias, data_format: "NCHW") }
  row(:bias_add_grad, "last axis", [2, 2, 3]) { |grad| op(:bias_add_grad, grad) }
  row(:bias_add_grad, "NCHW", [2, 3, 1, 2], ruby: false) { |grad| op(:bias_add_grad, grad, data_format: "NCHW") }

  image = [1, 4, 3, 2]
  filter = [2, 2, 2, 2]
  # Each window, with the shape of its result. The Ruby evaluator gets only the first two right.
  {
    {strides: [1, 1, 1, 1], padding: "SAME"} => [1, 4, 3, 2],
    {strides: [1, 2, 1, 1], padding: "VALID"} => [1, 2, 2, 2],
    {strides: [1, 2, 2, 1], padding: "SAME"} => [1, 2, 2, 2],
    {strides: [1, 1, 1, 1], padding: [[0, 0], [1, 0], [0, 1], [0, 0]], dilations: [1, 2, 2, 1]} => [1, 3, 2, 2]
  }.each_with_index do |(window, result), position|
    ruby = position < 2
    row(:conv2d, window, image, filter, ruby:) { |x, w| op(:conv2d, x, w, **window) }
    row(:conv2d_backprop_input, window, filter, result, ruby:) do |w, grad|
      op(:conv2d_backprop_input, image, w, grad, **window)
    end
    row(:conv2d_backprop_filter, window, image, result, ruby:) do |x, grad|
      op(:conv2d_backprop_filter, x, filter, grad, **window)
    end
  end

  [[[4], nil], [[2, 3], -1], [[2, 3], 0], [[2, 3, 2], 1]].each do |shape, axis|
    # The Ruby evaluator always takes the last axis.
    ruby = axis.nil? || axis == -1
    label = "axis #{axis.inspect} of #{shape}"
    row(:softmax, label, shape, ruby:) { |x| ts.nn.softmax(x, axis:) }
    row(:log_softmax, label, shape, ruby:) { |x| ts.nn.log_softmax(x, axis:) }
    row(:softmax_grad, label, shape, shape, ruby:) { |x, grad| op(:softmax_grad, x, grad, axis:) }
  end

  cross_entropies = %i[softmax_cross_entropy_with_logits softmax_cross_entropy_with_logits_v2]
  cross_entropies.product([[3], [2, 3], [2, 2, 3]]) do |name, shape|
    row(name, "any labels, of shape #{shape}", shape, within(0.0..1.0, shape), ruby: shape.size < 3) do |x, labels|
      op(name, x, labels)[0]
    end
  end
  row(:softmax_cross_entropy_with_logits_v2, "its second output", [2, 3], [2, 3]) do |x, labels|
    op(:softmax_cross_entropy_with_logits_v2, x, labels)[1]
  end
  {[2, 3] => [2, 0], [2, 2, 3] => [[2, 0], [1, 1]]}.each do |shape, labels|
    row(:sparse_softmax_cross_entropy_with_logits, "logits of shape #{shape}", shape) do |x|
      ts.nn.sparse_softmax_cross_entropy_with_logits(labels:, logits: x)
    end
  end
end
