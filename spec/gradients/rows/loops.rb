# frozen_string_literal: true

GradientTable.rows do
  # The block takes the counter and the state, and gives an Array of the next state. Returns the last such Array.
  def repeat(count, *start, &step)
    body = ->(i, *state) { [i + 1, *step.call(i, *state)] }
    _, *state = ts.while_loop(->(i, *) { i < count }, body, [0, *start])
    state
  end

  row(:while_loop, "a start value and a captured matrix", [1, 2], [2, 2]) do |h, w|
    repeat(3, h) { |_, state| [ts.tanh(state.matmul(w))] }
  end
  row(:while_loop, "no iterations", [2], [2]) { |a, b| repeat(0, a) { |_, state| [state * b] } }
  row(:while_loop, "a limit", [], []) do |a, b|
    ts.while_loop(->(_) { true }, ->(x) { ts.sin(x * b) }, [a], maximum_iterations: 4)
  end
  row(:while_loop, "iterations that depend on the data", exactly(1.3)) do |a|
    ts.while_loop(->(x) { x < 3 }, ->(x) { x * a }, [a])
  end
  row(:while_loop, "variables that hand values along", [], [], []) do |a, b, c|
    repeat(4, a, b, c) { |_, x, y, z| [y, z, x * y] }.first
  end
  row(:while_loop, "a variable that is overwritten", [2], [2]) { |a, b| repeat(2, a, a) { |_, x, y| [b, x * y] } }
  row(:while_loop, "a growing variable", [1], []) { |a, b| repeat(3, a) { |_, list| [ts.concat([list * b, a], 0)] } }
  row(:while_loop, "a variable that broadcasting widens", [], [3]) { |a, b| repeat(2, a) { |_, x| [x * b] } }
  row(:while_loop, "rows of a captured tensor", [3, 2]) { |x| repeat(3, x[0]) { |i, sum| [sum * x[i] + x[2 - i]] } }
  row(:while_loop, "rows of a captured tensor, and no iterations", [3, 2]) do |x|
    repeat(0, x[0]) { |i, sum| [sum * x[i]] }
  end
  row(:while_loop, "more rows on each iteration", [3]) do |x|
    repeat(3, x[0]) { |i, sum| [sum * ts.reduce_sum(ts.gather(x, ts.range(0, i + 1)))] }
  end
  row(:while_loop, "rows named by a variable that grows", [3]) do |x|
    repeat(3, x[0], [1]) { |i, sum, ids| [sum * ts.reduce_sum(ts.gather(x, ids)), ts.concat([ids, [i]], 0)] }.first
  end
  row(:while_loop, "a split", [4], [4]) do |a, b|
    repeat(2, a) { |_, x| [ts.concat(ts.split(x * b, 2).reverse, 0) * x] }
  end
  row(:while_loop, "a cond", [2], [2]) do |a, b|
    repeat(4, a) { |i, x| [ts.cond(ts.equal(i % 2, 0), x * b, ts.sin(x) + a)] }
  end
  row(:while_loop, "inside a cond", [], []) do |a, b|
    taken, = repeat(2, a) { |_, x| [x * b] }
    untaken, = repeat(2, b) { |_, x| [ts.sqrt(x - 9)] }
    ts.cond(a < 5, taken, untaken)
  end
  row(:while_loop, "a control dependency", [2], [2]) do |a, b|
    repeat(2, a) { |i, x| [ts.control_dependencies([ts.assert_equal(i, i)]) { x * b }] }
  end
  row(:while_loop, "one after another", [2], [2]) do |a, b|
    first, = repeat(2, b) { |_, y| [y * a] }
    repeat(2, first) { |_, x| [ts.sin(x * first)] }
  end
  row(:while_loop, "nested, with more iterations each time", [2], [2]) do |a, b|
    repeat(3, a) { |i, x| repeat(i, x) { |_, y| [ts.sin(y * b) + x] } }
  end
  row(:while_loop, "three deep", [], []) do |a, b|
    repeat(2, a) { |_, x| repeat(2, x) { |_, y| repeat(2, y) { |_, z| [ts.sin(z * b + x)] } } }
  end

  row(:while_loop, "scan", [4, 2], [2], [2]) do |xs, h, w|
    ts.scan(->(sum, x) { ts.tanh(sum * w + x) }, xs, initializer: h)
  end
  row(:while_loop, "scan from the first row, reversed", [3, 2]) do |xs|
    ts.scan(->(product, x) { product * x }, xs, reverse: true)
  end
  row(:while_loop, "scan with one of two results used", [3], [3], []) do |xs, ys, start|
    ts.scan(->((a, b), (x, y)) { [a * y + b, b * x] }, [xs, ys], initializer: [start, start]).first
  end
  row(:while_loop, "scan over embeddings", [3, 2], [2, 2]) do |table, h|
    ts.scan(->(state, ids) { ts.sin(state * ts.gather(table, ids)) }, [[0, 2], [2, 2], [1, 0]], initializer: h)
  end
  row(:while_loop, "map_fn", [3, 2]) { |xs| ts.map_fn(->(x) { ts.reduce_prod(x) }, xs) }
  row(:while_loop, "map_fn within map_fn", [2, 3], []) do |xs, w|
    ts.map_fn(->(row) { ts.map_fn(->(x) { x * w * row[0] }, row) }, xs)
  end
end
