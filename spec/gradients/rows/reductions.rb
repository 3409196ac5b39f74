# frozen_string_literal: true

GradientTable.rows do
  %i[sum mean prod].each do |name|
    [nil, 0, -1, [0, 2], [-1, 1], []].product([false, true]) do |axes, keepdims|
      row(name, "axes #{axes.inspect}, keepdims #{keepdims}", [2, 3, 2]) { |x| ts.reduce(name, x, axes, keepdims:) }
    end
    row(name, "axes known only when run", [2, 3, 2]) { |x| ts.reduce(name, x, opaque([-1, 0])) }
    row(name, "no axis input", [2, 3]) { |x| op(name, x, nil) }
    row(name, "a scalar", []) { |x| op(name, x, ts.range(0, ts.rank(x))) }
  end
  zeros = [[1.5, 0.7, -0.4, 0.9], [0.8, 0.0, 1.2, 0.5], [0.6, 0.0, 1.1, 0.0], [0.0, 0.0, 0.0, 1.3]]
  row(:prod, "zeros", exactly(zeros)) { |x| ts.reduce_prod(x, 1) }

  [false, true].product([false, true]) do |exclusive, reverse|
    flags = {exclusive:, reverse:}
    row(:cumprod, "a vector, #{flags}", within(0.5..1.5, [7])) { |x| ts.cumprod(x, **flags) }
    row(:cumprod, "zeros, #{flags}", exactly(zeros), ruby: false) { |x| ts.cumprod(x, axis: -1, **flags) }
    row(:cumprod, "a middle axis, #{flags}", within(0.5..1.5, [2, 3, 2]), ruby: false) do |x|
      ts.cumprod(x, axis: 1, **flags)
    end
  end
end
