# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    # ONNX's recurrent layers. The inputs' products are taken for all steps at once, before the loop.
    class Call
      define "RNN" do |x, w, r, bias = nil, lengths = nil, hidden = nil, hidden_size: nil, direction: "forward", layout: 0, clip: nil,
        activations: nil, activation_alpha: [], activation_beta: []|
        functions = gate_functions(activations || %w[Tanh] * 2, activation_alpha, activation_beta, clip)
        recur(x, w, r, lengths, [hidden], direction, layout) do |side, weights|
          [both_biases(bias, side), ->(projected, h) { [functions.fetch(side).call(projected + op(:mat_mul, h, weights))] }]
        end
      end

      define "GRU" do |x, w, r, bias = nil, lengths = nil, hidden = nil, hidden_size: nil, direction: "forward", layout: 0, clip: nil,
        activations: nil, activation_alpha: [], activation_beta: [], linear_before_reset: 0|
        functions = gate_functions(activations || %w[Sigmoid Tanh] * 2, activation_alpha, activation_beta, clip)
        recur(x, w, r, lengths, [hidden], direction, layout) do |side, weights|
          gate, candidate = functions[2 * side, 2]
          input_bias, state_bias = bias && equal_parts(op(:index, bias, side), 2)
          step = lambda do |projected, h|
            from_state = ->(state) { equal_parts(op(:mat_mul, state, weights).then { |product| state_bias ? product + state_bias : product }, 3) }
            inputs, states = equal_parts(projected, 3), from_state.call(h)
            update, reset = [0, 1].map { |at| gate.call(inputs[at] + states[at]) }
            fresh = candidate.call(inputs[2] + (linear_before_reset.zero? ? from_state.call(reset * h)[2] : reset * states[2]))
            [fresh + update * (h - fresh)]
          end
          [input_bias, step]
        end
      end

      define "LSTM" do |x, w, r, bias = nil, lengths = nil, hidden = nil, cell = nil, peepholes = nil, hidden_size: nil, direction: "forward",
        layout: 0, clip: nil, activations: nil, activation_alpha: [], activation_beta: [], input_forget: 0|
        functions = gate_functions(activations || %w[Sigmoid Tanh Tanh] * 2, activation_alpha, activation_beta, clip)
        squashes = gate_functions(activations || %w[Sigmoid Tanh Tanh] * 2, activation_alpha, activation_beta, nil)
        recur(x, w, r, lengths, [hidden, cell], direction, layout) do |side, weights|
          gate, candidate = functions[3 * side, 2]
          peeps = peepholes && equal_parts(op(:index, peepholes, side), 3)
          step = lambda do |projected, h, c|
            sums = equal_parts(projected + op(:mat_mul, h, weights), 4)
            opened = ->(at, state) { gate.call(peeps ? sums[at] + peeps[at] * state : sums[at]) }
            input = opened.call(0, c)
            kept = (input_forget.zero? ? opened.call(2, c) : input.complement) * c + input * candidate.call(sums[3])
            [opened.call(1, kept) * squashes.fetch(3 * side + 2).call(kept), kept]
          end
          [both_biases(bias, side), step]
        end
      end

      def equal_parts(x, count) = outputs(:split, count, x, count, -1)

      def both_biases(bias, side) = bias && equal_parts(op(:index, bias, side), 2).reduce(:+)

      # Each function takes as many of the alphas and betas as it has a use for.
      def gate_functions(names, alphas, betas, clip)
        pending = {alpha: alphas.dup, beta: betas.dup}
        known = %w[Relu Tanh Sigmoid LeakyRelu ThresholdedRelu HardSigmoid Elu Softsign Softplus].to_h { |name| [name.downcase, Call.rule(name)] }
        names.map do |name|
          rule = choose(:activations, name.downcase, known)
          settings = pending.select { |key, _| rule.parameters.include?([:key, key]) }.transform_values(&:shift).compact
          ->(x) { rule.bind_call(self, clip ? x.clamp(-clip, clip) : x, **settings) }
        end
      end

      # @yieldreturn [Array] for one direction, the bias of the inputs' product, and a step from that product and the states
      def recur(x, w, r, lengths, initial, direction, layout)
        x, initial = x.transpose([1, 0, 2]), initial.map { |state| state&.transpose([1, 0, 2]) } if layout == 1
        sides = choose(:direction, direction, "forward" => [0], "reverse" => [1], "bidirectional" => [0, 1]).each_with_index.map do |backwards, side|
          bias, step = yield(side, op(:index, r, side).transpose([1, 0]))
          projected = op(:mat_mul, x, op(:index, w, side).transpose([1, 0]))
          states = initial.map { |state| state ? op(:index, state, side) : Value.from(0, x.dtype).expand([x.size(1), r.size(2)]) }
          run_steps(bias ? projected + bias : projected, states, lengths, backwards, step)
        end
        steps, *finals = sides.transpose.each_with_index.map { |results, position| op(:stack, *results, axis: position.zero? ? 1 : 0) }
        layout.zero? ? [steps, *finals] : [steps.transpose([2, 0, 1, 3]), *finals.map { |state| state.transpose([1, 0, 2]) }]
      end

      # Beyond its length, a sequence keeps its states and gives zeros. An empty one ends in zeros, as in ONNX Runtime.
      def run_steps(projected, states, lengths, backwards, step)
        alive = lengths && [range(0, projected.size(0)).along(0, projected) < lengths.cast(:int64).along(1, projected)]
        finals, (steps,) = iterate(states, sequences: ([projected] + alive.to_a).map { |rows| directed(rows, backwards) }) do |carried, (row, live)|
          results = step.call(row, *carried)
          if live
            {results: results.zip(carried).map { |new, old| where(live, new, old) }, stacked: [where(live, results.first, 0)]}
          else
            {results:, stacked: results.first(1)}
          end
        end
        shape = states.first.sizes
        finals = finals.map { |state| state.reshape(shape) }
        finals = finals.map { |state| where((lengths > 0).along(0, state), state, 0) } if lengths
        [directed(steps.reshape([projected.size(0), *shape]), backwards), *finals]
      end
    end
  end
end
