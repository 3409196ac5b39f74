# frozen_string_literal: true

GradientTable.rows do
  ranks = TensorStreamRs::Distributed
  row(:collective_wait, "on one rank", [2, 3]) do |x|
    [ranks.all_reduce(x), ranks.all_reduce(x, :min), ranks.all_gather(x), ranks.broadcast(x)]
  end
  row(:identity, "a control dependency", [3], [3]) { |a, b| ts.control_dependencies([b]) { a * a } }
  row(:print, "its first input", [2], [2]) { |a, b| ts.print(a, b) }

  [-2.0, 0.5, 2.0].each do |switch|
    row(:case, "a switch of #{switch}", exactly(switch), [3], [3]) do |s, a, b|
      shared = a * b
      ts.case((s < -1) => ts.sin(shared), (s > 1) => shared * s, :default => b) + shared
    end
    row(:case, "nested, with a switch of #{switch}", exactly(switch), [2], [2]) do |s, a, b|
      shared = ts.tanh(a * b)
      ts.cond(s < 1, ts.cond(s < 0, shared * a, b * s), ts.cond(s < 3, shared, a))
    end
  end
  row(:case, "two true predicates", [], [], ruby: false) do |a, b|
    ts.case((a < 5) => a * a, (b < 5) => b, :default => a * b)
  end
  row(:case, "branches of different shapes", [2], [3]) { |a, b| ts.cond(ts.reduce_sum(a) > 9, a, b * b) }
  [true, false].each do |taken|
    row(:cond, taken, [2], [2]) { |a, b| op(:cond, a * b, ts.sin(b), pred: ts.equal(1, taken ? 1 : 0)) }
  end
  row(:case_grad, "taken", [2], [2]) { |value, grad| op(:case_grad, 0, [true], value, grad) }
  row(:case_grad, "not taken", [2], [2], ruby: false) { |value, grad| op(:case_grad, -1, [true], value, grad) + grad }
end
