# frozen_string_literal: true

# The ops and options that only imported models use.
GradientTable.rows do
  %i[sinh cosh asinh atanh expm1].each { |name| row(name, "a matrix", within(-0.9..0.9, [2, 3])) { |x| op(name, x) } }
  row(:hard_swish, "each piece", exactly([-4.0, -2.0, 0.5, 3.5])) { |x| op(:hard_swish, x) }
  row(:acosh, "a matrix", within(1.5..3.0, [2, 3])) { |x| op(:acosh, x) }
  row(:truncate_mod, "either sign", exactly([5.3, -5.3, 7.1]), exactly([[2.0], [-1.5]])) do |x, y|
    op(:truncate_mod, x, y)
  end
  row(:dequantize, "a scale for each column", [3]) do |scale|
    op(:dequantize, TensorStream.constant([[1, -7, 0], [4, 2, 9]]), scale, TensorStream.constant([1, 0, -2]))
  end
  row(:fft, "a length that is no power of two", [2, 3, 2]) { |x| op(:fft, x) }
  row(:ensure_shape, "a matrix", [2, 3]) { |x| op(:ensure_shape, x, [-1, 3]) }
  row(:reshape, "copying a length", [2, 3, 2], ruby: false) { |x| op(:reshape, x, [0, -1], copy_zeros: true) }
  row(:expand_dims, "several axes", [2, 3], ruby: false) { |x| op(:expand_dims, x, [-1, 1]) }
  row(:broadcast_to, "both ways", [3, 1]) { |x| op(:broadcast_to, x, [2, 1, 2], mutual: true) }
  row(:strided_slice, "along named axes", [2, 3, 4], ruby: false) do |x|
    op(:strided_slice, x, [-1, 1], [0, 2], [-2, 1], axis: [-1, 0])
  end
  %i[max_pool avg_pool].each do |name|
    row(name, "with margins and an overhang", [1, 5, 4, 2]) do |x|
      padding = [[0, 0], [1, 0], [1, 0], [0, 0]]
      op(name, x, ksize: [1, 3, 2, 1], strides: [1, 2, 2, 1], padding:, ceil_mode: true)
    end
  end
end
