# frozen_string_literal: true

GradientTable.rows do
  wide = within(-4.0..4.0, [2, 3])
  row(:erf, "a matrix", wide) { |x| ts.erf(x) }
  row(:atan2, "every quadrant", wide, [3]) { |y, x| ts.atan2(y, x) }
  row(:placeholder_with_default, "not fed", wide) { |x| ts.placeholder_with_default(x, [nil, 3]) }
  row(:softplus, "a matrix", wide) { |x| ts.nn.softplus(x) }
  row(:elu, "both sides of 0", wide) { |x| ts.nn.elu(x) }
  [false, true].each { |flag| row(:gelu, "approximate: #{flag}", wide) { |x| ts.nn.gelu(x, approximate: flag) } }
  row(:gelu_slope, "a matrix", wide) { |x| op(:gelu_slope, x) }

  %i[reduce_max reduce_min].product([nil, -1, [2, 0]], [false, true]) do |name, axis, keepdims|
    row(name, "axis #{axis.inspect}, keepdims: #{keepdims}", [2, 3, 2]) { |x| ts.public_send(name, x, axis, keepdims:) }
  end
  row(:reduce_max, "an axis known only at run time", [2, 3]) { |x| ts.reduce_max(x, opaque(-1)) }
  [false, true].product([false, true]) do |exclusive, reverse|
    row(:cumsum, "exclusive: #{exclusive}, reverse: #{reverse}", [2, 3]) { |x| ts.cumsum(x, -1, exclusive:, reverse:) }
  end

  row(:gather_nd, "repeated slices", [2, 3, 2]) { |x| ts.gather_nd(x, [[1, 2], [0, 0], [1, 2]]) }
  row(:scatter_nd, "repeated rows", [3, 2]) { |x| ts.scatter_nd([[3], [0], [3]], x, [4, 2]) }
  [[], [3, 1], [2]].each { |shape| row(:broadcast_to, "from #{shape}", shape) { |x| ts.broadcast_to(x, [2, 3, 2]) } }
  row(:reverse, "two axes", [2, 2, 3]) { |x| ts.reverse(x, [0, -1]) }
  row(:gather_along, "sort", [3, 2]) { |x| ts.sort(x, 0, direction: "DESCENDING") }
  row(:scatter_along, "repeated places", [2, 2]) { |x| op(:scatter_along, x, [[2, 2], [0, 1]], [2, 3], axis: -1) }

  image = [1, 4, 3, 2]
  {
    {ksize: [1, 2, 2, 1], strides: [1, 2, 1, 1], padding: "VALID"} => [1, 2, 2, 2],
    {ksize: [1, 3, 2, 1], strides: [1, 2, 2, 1], padding: "SAME"} => [1, 2, 2, 2]
  }.each do |window, pooled|
    %i[max_pool avg_pool].each { |name| row(name, window, image) { |x| ts.nn.public_send(name, x, *window.values) } }
    row(:max_pool_grad, window, image, pooled) { |x, grad| op(:max_pool_grad, x, grad, **window) }
    row(:max_pool_grad_grad, window, image, image) { |x, like| op(:max_pool_grad_grad, x, like, **window) }
    row(:avg_pool_grad, window, pooled) { |grad| op(:avg_pool_grad, image, grad, **window) }
  end

  filter = [2, 2, 2, 2]
  {
    {strides: [1, 2, 2, 1], padding: "SAME"} => [1, 2, 2, 4],
    {strides: [1, 1, 1, 1], padding: "VALID", dilations: [1, 2, 1, 1]} => [1, 2, 2, 4]
  }.each do |window, result|
    row(:depthwise_conv2d, window, image, filter) { |x, w| op(:depthwise_conv2d, x, w, **window) }
    row(:depthwise_conv2d_backprop_input, window, filter, result) do |w, grad|
      op(:depthwise_conv2d_backprop_input, image, w, grad, **window)
    end
    row(:depthwise_conv2d_backprop_filter, window, image, result) do |x, grad|
      op(:depthwise_conv2d_backprop_filter, x, filter, grad, **window)
    end
  end

  [[4], [2, 2, 3]].each do |shape|
    row(:layer_norm, "shape #{shape}", shape, shape.last(1), shape.last(1)) do |x, scale, offset|
      ts.nn.layer_norm(x, scale, offset, epsilon: 0.01)
    end
    row(:layer_norm_grad, "shape #{shape}", shape, shape.last(1), shape) do |*inputs|
      gradients = op(:layer_norm_grad, *inputs, epsilon: 0.01)
      [gradients[0], gradients[1]]
    end
  end
  row(:variance, "two axes", [2, 3, 2]) { |x| ts.nn.moments(x, [0, -1], keepdims: true).last }

  queries = [2, 2, 2]
  keys = [1, 3, 2]
  attention = ts.nn.method(:scaled_dot_product_attention)
  row(:attention, "one head", [2, 2], [3, 2], [3, 1]) { |*inputs| attention.call(*inputs, scale: 2) }
  row(:attention, "causal, with a learned mask", queries, keys, keys, [3]) do |*inputs, mask|
    attention.call(*inputs, mask:, causal: true)
  end
  row(:attention, "a query that sees nothing", queries, keys, keys) do |*inputs|
    attention.call(*inputs, mask: [[false], [true]])
  end
  row(:attention, "dropout", queries, keys, keys, [2, 3]) do |*inputs|
    op(:attention, *inputs, 0.4, ts.constant(5, dtype: :int64))[0]
  end
  row(:attention_grad, "causal", queries, keys, keys) do |*inputs|
    ts.gradients(ts.sin(attention.call(*inputs, causal: true)), inputs)
  end

  row(:composite, "silu", wide) { |x| ts.nn.silu(x) }
  row(:composite, "leaky_relu", wide, []) { |x, alpha| ts.nn.leaky_relu(x, alpha:) }
  row(:composite, "reduce_logsumexp", wide) { |x| ts.reduce_logsumexp(x, -1) }
  row(:composite, "clip_by_value", wide, within(-1.0..0.0, [3])) { |x, low| ts.clip_by_value(x, low, 2.0) }
  row(:composite, "clip_by_global_norm", [2, 2], [3]) { |x, y| ts.clip_by_global_norm([x, y], 0.5) }
  row(:composite, "einsum", [2, 3, 2], [2, 2, 3]) { |x, y| ts.einsum("ijk,klj->li", x, y) }
  row(:composite, "einsum of a diagonal", [2, 3, 2]) { |x| ts.einsum("iji->j", x) }
  row(:composite, "conv1d", [1, 4, 2], [2, 2, 2]) { |x, w| ts.nn.conv1d(x, w, 2, "SAME") }
  row(:composite, "conv2d_transpose", [1, 2, 2, 2], filter) { |x, w| ts.nn.conv2d_transpose(x, w, image, 2) }
  row(:composite, "moments", [3, 2]) { |x| ts.nn.moments(x, [0]) }
  row(:composite, "batch_normalization", [3, 2], [2], within(0.5..2.0, [2]), [2], [2]) do |*inputs|
    ts.nn.batch_normalization(*inputs, 1e-3)
  end
  row(:composite, "l2_loss", [2, 3]) { |x| ts.nn.l2_loss(x) }
end
