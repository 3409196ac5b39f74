# frozen_string_literal: true

module TensorStreamRs
  module Gradients
    define(:sum) { |node, grad| [spread(grad, node)] }

    define :mean do |node, grad|
      count = floor_div(size(node.inputs[0]), max(size(grad), 1))
      [spread(div(grad, cast(count, grad.data_type)), node)]
    end

    # The product of the others: that of the non-zeros by division, times the other zeros. A lone other zero enters as
    # itself, not as a constant, so that the second derivative is right too.
    define :prod do |node, grad|
      x, axes = node.inputs
      zero = equal(x, 0)
      non_zeros = where(zero, 1, x)
      zeros = where(zero, x, 0)
      counted = cast(zero, :int32)
      other_count, other_zero = [counted, zeros].map { |part| sub(sum(part, axes, keepdims: true), part) }
      factor = where(equal(other_count, 0), 1, where(equal(other_count, 1), other_zero, 0))
      [mul(mul(div(op(:prod, non_zeros, axes, keepdims: true), non_zeros), factor), keep_axes(grad, node))]
    end

    # An element's gradient is the sum of the products that it is in, divided by itself. For a zero, take the products
    # with a one in its place. Only a row's first zero has a gradient, and only its first two a second derivative.
    define :cumprod do |node, grad|
      x = node.inputs[0]
      axis = node.options[:axis] || 0
      along = {axis: axis, reverse: node.options[:reverse]}
      exclusive = node.options[:exclusive]
      later = ->(products) { running_sums(mul(grad, products), axis, exclusive: exclusive, reverse: !along[:reverse]) }
      result = div(later.call(node), where(equal(x, 0), 1, x))
      rest = x
      factor = 1
      2.times do
        none_before = op(:cumprod, cast(not_equal(rest, 0), :int32), **along, exclusive: true)
        first_zero = op(:logical_and, equal(rest, 0), equal(none_before, 1))
        rest = where(first_zero, 1, rest)
        result = where(first_zero, mul(later.call(op(:cumprod, rest, **along, exclusive: exclusive)), factor), result)
        factor = sum(where(first_zero, x, 0), axis, keepdims: true)
      end
      [result]
    end
  end
end
