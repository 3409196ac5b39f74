# frozen_string_literal: true

module TensorStreamRs
  module Gradients
    define :mat_mul do |node, grad, needed|
      a, b = node.inputs
      flip_a, flip_b = node.options.values_at(:transpose_a, :transpose_b).map { |flag| flag || false }
      product = ->(left, right, flip_left, flip_right) { op(:mat_mul, left, right, transpose_a: flip_left, transpose_b: flip_right) }
      of_a = -> { flip_a ? product.call(b, grad, flip_b, true) : product.call(grad, b, false, !flip_b) }
      of_b = ->(left, upstream) { flip_b ? product.call(upstream, left, true, flip_a) : product.call(left, upstream, !flip_a, false) }
      plain_a, plain_b = [a, b].map { |matrix| matrix.shape.ndims.eql?(2) }
      each_needed(needed.first(2)) do |position|
        if position.zero?
          plain_b ? of_a.call : unbroadcast(of_a.call, a)
        elsif plain_a
          of_b.call(a, grad)
        elsif plain_b && !flip_a
          # One tall product, rather than one for each matrix of the batch and then their sum.
          rows = op(:prod, op(:strided_slice, shape(a), [0], reshape(sub(rank(a), 1), [1]), [1]), [0])
          reshape_like(of_b.call(reshape(a, [rows, length(a, -1)]), reshape(grad, [rows, length(grad, -1)])), b)
        else
          unbroadcast(of_b.call(a, grad), b)
        end
      end
    end

    define(:bias_add) { |node, grad, needed| [grad, (op(:bias_add_grad, grad, **settings(node)) if needed[1])] }

    define(:bias_add_grad) { |node, grad| [op(:bias_add, zeros_like(node.inputs[0]), grad, **settings(node))] }

    %i[conv2d depthwise_conv2d].each do |forward|
      of_input, of_filter = :"#{forward}_backprop_input", :"#{forward}_backprop_filter"

      define forward do |node, grad, needed|
        x, filter = node.inputs
        [(op(of_input, shape(x), filter, grad, **settings(node)) if needed[0]), (op(of_filter, x, shape(filter), grad, **settings(node)) if needed[1])]
      end

      define of_input do |node, grad, needed|
        _, filter, upstream = node.inputs
        [nil, (op(of_filter, grad, shape(filter), upstream, **settings(node)) if needed[1]), (op(forward, grad, filter, **settings(node)) if needed[2])]
      end

      define of_filter do |node, grad, needed|
        x, _, upstream = node.inputs
        [(op(of_input, shape(x), grad, upstream, **settings(node)) if needed[0]), nil, (op(forward, x, grad, **settings(node)) if needed[2])]
      end
    end
  end
end
