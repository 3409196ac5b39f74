# frozen_string_literal: true

GradientTable.rows do
  row(:index, "a row", [3, 2]) { |x| x[1] }
  row(:index, "from the end", [3]) { |x| x[-1] }
  row(:index, "known only when run", [3, 2]) { |x| x[opaque(2)] }
  row(:index, "many rows, one twice", [3, 2]) { |x| [x[0], x[2], x[-1], x[0][1], x] }

  row(:gather, "repeated rows", [4, 2]) { |x| ts.gather(x, [3, 0, 3]) }
  row(:gather, "a matrix of indices", [4, 2]) { |x| ts.gather(x, [[1, 0], [1, 2]]) }
  row(:gather, "a scalar index", [4, 2], ruby: false) { |x| ts.gather(x, 2) }
  row(:gather, "the last axis", [2, 3], ruby: false) { |x| ts.gather(x, [[2, 2], [0, 1]], axis: -1) }
  row(:gather, "partitioned tables", [2, 2], [2, 2]) { |a, b| ts.nn.embedding_lookup([a, b], [2, 0, 2, 1]) }
  row(:gather_grad, "axis 0", [3, 2]) { |grad| op(:gather_grad, grad, [2, 0, 2], [4, 2]) }
  row(:gather_grad, "axis 1", [2, 3], ruby: false) { |grad| op(:gather_grad, grad, [1, 1, 0], [2, 2], axis: 1) }

  row(:slice, "to the end", [3, 4]) { |x| ts.slice(x, [1, 1], [-1, 2]) }
  row(:slice, "known only when run", [3, 4]) { |x| ts.slice(x, opaque([0, 2]), opaque([2, 1])) }
  row(:truncate, "a corner", [3, 3], ruby: false) { |x| op(:truncate, x, [2, 1]) }
  row(:strided_slice, "strides", [4, 4]) { |x| ts.strided_slice(x, [0, 1], [4, 4], [3, 2]) }
  row(:strided_slice, "backwards", [4, 3], ruby: false) { |x| ts.strided_slice(x, [-1, 2], [0, 0], [-2, -1]) }
  row(:strided_slice, "no strides", [4, 3], ruby: false) { |x| ts.strided_slice(x, [1], [-1]) }
  row(:strided_slice, "a range", [4, 2], ruby: false) { |x| x[1..2] }
  row(:strided_slice_grad, "strides", [2, 2]) { |grad| op(:strided_slice_grad, [3, 4], [0, 1], [3, 4], [2, 2], grad) }

  row(:top_k, "a vector", [5]) { |x| ts.top_k(x, 2)[0] }
  row(:top_k, "rank 3", [2, 2, 4]) { |x| ts.top_k(x, 3)[0] }
  row(:setdiff1d, "one removed", [3]) { |x| ts.setdiff1d(ts.concat([[5.0], x], 0), [5.0])[0] }
  row(:dynamic_partition, "rows", [4, 2]) { |x| ts.dynamic_partition(x, [1, 0, 1, 1], 2) }
  row(:dynamic_partition, "a part unused and one empty", [4]) { |x| ts.dynamic_partition(x, [2, 0, 2, 0], 3)[2] }
  row(:dynamic_partition, "a matrix of partitions", [2, 2], ruby: false) do |x|
    ts.dynamic_partition(x, [[1, 0], [0, 0]], 2)
  end
  row(:flow_dynamic_stitch, "rows", [2, 2], [1, 2]) { |a, b| ts.dynamic_stitch([[2, 0], [1]], [a, b]) }
  row(:dynamic_stitch, "an overwritten place", [2, 2], []) do |a, b|
    op(:dynamic_stitch, [[0, 1], [2, 0]], 1, a, b, n: 2)
  end
end
