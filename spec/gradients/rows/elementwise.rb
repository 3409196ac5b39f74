# frozen_string_literal: true

GradientTable.rows do
  %i[neg negate abs square exp sin cos tan atan tanh tanh_grad sigmoid identity].each do |name|
    row(name, "a matrix", [2, 3]) { |x| op(name, x) }
  end
  %i[sqrt reciprocal log log1p].each { |name| row(name, "positive", within(0.5..2.0, [2, 3])) { |x| op(name, x) } }
  %i[asin acos].each { |name| row(name, "inside its domain", within(-0.8..0.8, [2, 3])) { |x| op(name, x) } }
  row(:tanh, "a scalar", []) { |x| ts.tanh(x) }
  row(:rsqrt, "positive", within(0.5..2.0, [2, 3]), ruby: false) { |x| ts.rsqrt(x) }
  row(:relu6, "all three pieces", exactly([-1.0, 0.5, 5.5, 7.0])) { |x| ts.nn.relu6(x) }
  row(:cast, "to its own type", [3]) { |x| op(:cast, x, data_type: x.data_type) }
  row(:check_numerics, "finite", [3]) { |x| ts.check_numerics(x, "checked") }
  row(:composite, "a matrix", [2, 2]) { |x| op(:composite, x, function: "moments") }

  broadcasts = {
    "equal shapes" => [[2, 3], [2, 3]],
    "a scalar on the left" => [[], [2, 3]],
    "a scalar on the right" => [[3], []],
    "a row" => [[2, 3], [3]],
    "a column" => [[2, 1], [2, 3]],
    "two scalars" => [[], []]
  }
  rust_only_broadcasts = {"both sides" => [[2, 1, 3], [2, 1]], "unequal ranks" => [[3, 2], [2, 3, 2]]}
  binary_ops = %i[
    add add_n sub mul div real_div mod floor_mod pow squared_difference max maximum min minimum sigmoid_grad rsqrt_grad
  ]
  binary_ops.each do |name|
    broadcasts.merge(rust_only_broadcasts).each do |label, shapes|
      inputs = shapes.map { |shape| within(0.5..1.5, shape) }
      row(name, label, *inputs, ruby: broadcasts.key?(label)) { |a, b| op(name, a, b) }
    end
  end
  row(:mul, "one tensor twice", [2, 2]) { |x| x * x }
  row(:mul, "operands that share some of their origins", [2, 1], [3], ruby: false) do |a, b|
    (ts.sin(a) * b + a) * (b - 1) * a
  end
  row(:mul, "many origins", [2], [1], [2, 1], [1, 1], [1, 1, 1], [3, 1, 1], ruby: false) do |*all|
    all.reduce(:*) * all.first
  end
  row(:mul, "the pieces of an uneven split", [4]) { |x| ts.split(x, [1, 3]).reduce(:*) }
  row(:add_n, "repeated inputs", [3], [3]) { |a, b| ts.add_n([a, b, a]) }
  row(:mod, "negative", exactly([-1.3, 2.2]), exactly([0.7, -0.9]), ruby: false) { |a, b| a % b }
  row(:pow, "a negative base", exactly([-1.2, 0.0, 0.7])) { |x| x**3 }
  row(:pow, "zero to the powers of a polynomial", exactly([0.0, 0.0, 0.0])) { |x| x**[0.0, 1.0, 2.0] }
  row(:max, "relu", [2, 3]) { |x| ts.nn.relu(x) }
  row(:broadcast_transform, "a row", [2, 3], [3]) do |a, b|
    both = op(:broadcast_transform, a, b)
    [both[0], both[1]]
  end

  %i[where select].each do |name|
    row(name, "elements", [2, 3], [2, 3]) { |a, b| op(name, a > b, a, b) }
    row(name, "rows", [2, 3], [2, 3]) { |a, b| op(name, [true, false], a, b) }
    row(name, "broadcast", [3], [2, 1], ruby: false) { |a, b| op(name, a > b, a, b) }
  end
  row(:where, "a scalar condition", [3], [3]) { |a, b| ts.where(ts.reduce_sum(a) > 9, a, b) }
end
