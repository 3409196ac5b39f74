# frozen_string_literal: true

module TensorStreamRs
  module Ops
    # The rules of TensorStream's `prod` and `cumprod`.
    #
    # The slope of a product with respect to one factor is the product of the others. That is the whole product divided
    # by the factor, unless the factor is zero. Most of each rule deals with zeros.
    # @api private
    module Products
      Inference.define(:prod) { |op| op.reduced_shape }

      Gradients.define_widened :prod do |node, grad|
        x, axes = node.inputs
        is_zero = equal(x, 0)
        non_zeros = where(is_zero, 1, x)
        zeros = where(is_zero, x, 0)
        zero_flags = cast(is_zero, :int32)

        # The product of the other zeros is 1 if there is none, and otherwise 0. A lone other zero enters as its own
        # element of x, not as a constant, so that the second derivative is right too.
        other_zero_count = sub(sum(zero_flags, axes, keepdims: true), zero_flags)
        lone_other_zero = sub(sum(zeros, axes, keepdims: true), zeros)
        no_other_zero = equal(other_zero_count, 0)
        one_other_zero = equal(other_zero_count, 1)
        other_zeros = where(no_other_zero, 1, where(one_other_zero, lone_other_zero, 0))

        other_non_zeros = div(op(:prod, non_zeros, axes, keepdims: true), non_zeros)
        slope = mul(other_non_zeros, other_zeros)
        [mul(slope, keep_axes(grad, node))]
      end

      Inference.define(:cumprod) { |op| op.dims(0) }

      # An element is a factor of all the later products. Its gradient is the sum of `grad * product` over those,
      # divided by itself.
      Gradients.define_widened :cumprod do |node, grad|
        x = node.inputs[0]
        axis = node.options[:axis] || 0
        reverse = node.options[:reverse]
        exclusive = node.options[:exclusive]
        sum_over_later = ->(products) { running_sums(mul(grad, products), axis, exclusive:, reverse: !reverse) }

        x_grad = div(sum_over_later.call(node), where(equal(x, 0), 1, x))

        # For a zero, take the products again with a 1 in its place. Only a row's first zero has a gradient, and only
        # its first two have a second derivative, so two rounds are enough.
        patched_x = x
        previous_zero = 1
        2.times do
          non_zero_flags = cast(not_equal(patched_x, 0), :int32)
          no_zero_before = op(:cumprod, non_zero_flags, axis:, reverse:, exclusive: true)
          is_first_zero = op(:logical_and, equal(patched_x, 0), equal(no_zero_before, 1))

          patched_x = where(is_first_zero, 1, patched_x)
          products = op(:cumprod, patched_x, axis:, reverse:, exclusive:)
          zero_grad = mul(sum_over_later.call(products), previous_zero)
          x_grad = where(is_first_zero, zero_grad, x_grad)
          previous_zero = sum(where(is_first_zero, x, 0), axis, keepdims: true)
        end
        [x_grad]
      end
    end
  end
end
