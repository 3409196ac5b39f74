# frozen_string_literal: true

GradientTable.rows do
  row(:reshape, "with -1", [2, 3]) { |x| ts.reshape(x, [-1, 2]) }
  row(:squeeze, "every axis", [2, 1, 3]) { |x| ts.squeeze(x) }
  row(:expand_dims, "in the middle", [2, 3]) { |x| ts.expand_dims(x, 1) }
  row(:fill, "a matrix", []) { |x| ts.fill([2, 3], x) }
  row(:transpose, "reversed", [2, 3, 2]) { |x| ts.transpose(x) }
  row(:transpose, "rotated", [2, 3, 4]) { |x| ts.transpose(x, [1, 2, 0]) }
  row(:transpose, "a negative axis known only when run", [2, 3, 2]) { |x| ts.transpose(x, opaque([-1, 0, 1])) }
  row(:tile, "a matrix", [2, 3]) { |x| ts.tile(x, [3, 2]) }
  row(:tile, "a vector", [3]) { |x| ts.tile(x, opaque([2])) }
  row(:const, "tensors inside", [], [], ruby: false) do |a, b|
    op(:const, value: [[a, b], [b, 0.5]], data_type: a.data_type)
  end

  row(:concat, "axis 0", [1, 2], [3, 2]) { |a, b| ts.concat([a, b, a], 0) }
  row(:concat, "axis -1", [2, 1], [2, 3]) { |a, b| ts.concat([a, b], -1) }
  row(:concat, "an axis known only when run", [2, 1], [2, 3]) { |a, b| ts.concat([a, b], opaque(1)) }
  row(:concat, "one part", [2, 2]) { |a| ts.concat([a], 1) }
  row(:concat_v2, "the axis first", [2, 1], [2, 3]) { |a, b| op(:concat_v2, 1, a, b) }
  row(:concat_v2, "the axis last", [2, 1], [2, 3], ruby: false) { |a, b| op(:concat_v2, a, b, -1) }

  row(:split, "evenly", [2, 6]) { |x| ts.split(x, 3, axis: 1) }
  row(:split, "some pieces unused", [6, 2]) { |x| ts.split(x, [1, 3, 2])[1] }
  row(:split, "a negative axis", [2, 4], ruby: false) { |x| ts.split(x, 2, axis: -1).reverse }
  row(:split, "sizes known only when run", [2, 6]) { |x| ts.split(x, opaque([1, 3, 2]), axis: 1, num: 3)[1] }
  row(:split, "under a control dependency", [4]) { |x| ts.control_dependencies([x * 2]) { ts.split(x, 2) } }

  [0, 1, -1].each do |axis|
    row(:stack, "axis #{axis}", [2, 3], [2, 3], ruby: axis >= 0) { |a, b| ts.stack([a, b, a], axis:) }
    row(:unstack, "axis #{axis}", [3, 3], ruby: axis >= 0) { |x| ts.unstack(x, num: 3, axis:) }
    row(:unstack, "one piece of axis #{axis}", [3, 3], ruby: axis >= 0) { |x| ts.unstack(x, num: 3, axis:)[1] }
  end
  row(:stack, "scalars", [], []) { |a, b| ts.stack([a, b]) }

  %w[CONSTANT REFLECT SYMMETRIC].each do |mode|
    row(:pad, mode, [2, 3], ruby: mode == "CONSTANT") { |x| ts.pad(x, [[1, 0], [1, 2]], mode:) }
  end
  row(:pad, "margins known only when run", [3]) { |x| ts.pad(x, opaque([[2, 1]])) }
end
