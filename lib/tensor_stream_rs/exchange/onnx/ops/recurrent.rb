# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    module Onnx
      # RNN, GRU and LSTM. `w` multiplies the inputs and `r` the hidden state. They, the biases and the states have a
      # first axis with an entry for each direction, which is called a *side* here.
      class Recurrent < Importer
        include Shared::Loops

        ACTIVATIONS = %w[Relu Tanh Sigmoid LeakyRelu ThresholdedRelu HardSigmoid Elu Softsign Softplus].freeze
        # Whether each side runs backwards.
        DIRECTIONS = {"forward" => [false], "reverse" => [true], "bidirectional" => [false, true]}.freeze

        # One of ONNX's activation ops, with its attributes.
        Activation = Struct.new(:op, :attributes)
        # One side of a layer. `input_bias` is added to the inputs' product, and `step` gives the next states from
        # one row of that sum and the states.
        Cell = Struct.new(:input_bias, :step)
        # Weights of 8 bits, which unlike floats are already transposed. What they multiply is quantized at each step.
        QuantizedWeights = Struct.new(:integers, :scale, :zero)

        define "RNN" do |x, w, r, bias = nil, lengths = nil, hidden = nil,
          hidden_size: nil, direction: "forward", layout: 0, clip: nil,
          activations: nil, activation_alpha: [], activation_beta: []|

          functions = activation_list(activations || %w[Tanh] * 2, activation_alpha, activation_beta)
          layer(x, w, r, lengths, [hidden], direction, layout) do |side, state_weights|
            step = lambda do |projected, (h)|
              [activate(functions.fetch(side), projected + multiply(h, state_weights), clip)]
            end
            Cell.new(summed_biases(bias, side), step)
          end
        end

        define "GRU" do |x, w, r, bias = nil, lengths = nil, hidden = nil,
          hidden_size: nil, direction: "forward", layout: 0, clip: nil,
          activations: nil, activation_alpha: [], activation_beta: [], linear_before_reset: 0|

          functions = activation_list(activations || %w[Sigmoid Tanh] * 2, activation_alpha, activation_beta)
          layer(x, w, r, lengths, [hidden], direction, layout) do |side, state_weights|
            gate = functions.fetch(2 * side)
            candidate = functions.fetch(2 * side + 1)
            input_bias, state_bias = equal_parts(bias.row(side), 2) if bias

            step = lambda do |projected, (h)|
              x_update, x_reset, x_candidate = equal_parts(projected, 3)
              h_update, h_reset, h_candidate = gru_products(h, state_weights, state_bias)
              update = activate(gate, x_update + h_update, clip)
              reset = activate(gate, x_reset + h_reset, clip)
              from_state = if linear_before_reset.zero?
                gru_products(reset * h, state_weights, state_bias).last
              else
                reset * h_candidate
              end
              fresh = activate(candidate, x_candidate + from_state, clip)
              [fresh + update * (h - fresh)]
            end
            Cell.new(input_bias, step)
          end
        end

        define "LSTM" do |x, w, r, bias = nil, lengths = nil, hidden = nil, cell = nil, peepholes = nil,
          hidden_size: nil, direction: "forward", layout: 0, clip: nil,
          activations: nil, activation_alpha: [], activation_beta: [], input_forget: 0|

          functions = activation_list(activations || %w[Sigmoid Tanh Tanh] * 2, activation_alpha, activation_beta)
          layer(x, w, r, lengths, [hidden, cell], direction, layout) do |side, state_weights|
            lstm_cell(side, state_weights, bias:, peepholes:, functions:, clip:, input_forget:)
          end
        end

        define "com.microsoft.DynamicQuantizeLSTM" do |x, w, r, bias, lengths, hidden, cell, peepholes,
          w_scale, w_zero, r_scale, r_zero, hidden_size: nil, direction: "forward", clip: nil,
          activations: nil, activation_alpha: [], activation_beta: [], input_forget: 0|

          functions = activation_list(activations || %w[Sigmoid Tanh Tanh] * 2, activation_alpha, activation_beta)
          quantized_w = QuantizedWeights.new(w, w_scale, w_zero)
          quantized_r = QuantizedWeights.new(r, r_scale, r_zero)
          layer(x, quantized_w, quantized_r, lengths, [hidden, cell], direction, 0) do |side, state_weights|
            lstm_cell(side, state_weights, bias:, peepholes:, functions:, clip:, input_forget:)
          end
        end

        private

        def lstm_cell(side, state_weights, bias:, peepholes:, functions:, clip:, input_forget:)
          gate = functions.fetch(3 * side)
          candidate = functions.fetch(3 * side + 1)
          squash = functions.fetch(3 * side + 2)
          input_peephole, output_peephole, forget_peephole = equal_parts(peepholes.row(side), 3) if peepholes

          step = lambda do |projected, (h, c)|
            sums = projected + multiply(h, state_weights)
            input_sum, output_sum, forget_sum, candidate_sum = equal_parts(sums, 4)
            input = activate(gate, peep(input_sum, input_peephole, c), clip)
            forget = input_forget.zero? ? activate(gate, peep(forget_sum, forget_peephole, c), clip) : input.one_minus
            next_c = forget * c + input * activate(candidate, candidate_sum, clip)
            output = activate(gate, peep(output_sum, output_peephole, next_c), clip)
            [output * activate(squash, next_c, nil), next_c]
          end
          Cell.new(summed_biases(bias, side), step)
        end

        # One side's matrix, with a row for each input.
        def side_of(weights, side)
          return weights.row(side).transpose([1, 0]) if weights.is_a?(Value)

          QuantizedWeights.new(weights.integers.row(side), weights.scale.row(side), weights.zero.row(side))
        end

        def multiply(x, weights)
          return op(:mat_mul, x, weights) if weights.is_a?(Value)

          onnx("com.microsoft.DynamicQuantizeMatMul", x, weights.integers, weights.scale, weights.zero)
        end

        def equal_parts(x, count) = outputs(:split, count, x, count, -1)

        # ONNX has one bias for the inputs and one for the state.
        def summed_biases(bias, side)
          bias && equal_parts(bias.row(side), 2).reduce(:+)
        end

        # The state's share of a GRU's update gate, reset gate and candidate.
        def gru_products(state, weights, bias)
          sums = multiply(state, weights)
          sums += bias if bias
          equal_parts(sums, 3)
        end

        def peep(sum, peephole, cell_state)
          peephole ? sum + peephole * cell_state : sum
        end

        # Each function takes the next alpha, and the next beta, only if it has such an attribute.
        def activation_list(names, alphas, betas)
          unused = {alpha: alphas.dup, beta: betas.dup}
          names.map do |name|
            op = ACTIVATIONS.find { |known| known.casecmp?(name) }
            raise Unsupported, "activations = #{name.downcase.inspect}" unless op

            Families.load(op)
            own = unused.slice(*RULES.fetch(op).keywords)
            Activation.new(op, own.transform_values(&:shift).compact)
          end
        end

        def activate(activation, x, clip)
          x = x.clamp(-clip, clip) if clip
          onnx(activation.op, x, **activation.attributes)
        end

        # Runs each side, and stacks their results. With `layout` 1, the batch is every tensor's first axis.
        # @param initial [Array<Value, nil>] the first states; nil for zeros
        # @yieldparam side [Integer]
        # @yieldparam state_weights [Value, QuantizedWeights] that side's `r`, transposed
        # @yieldreturn [Cell]
        # @return [Array<Value>] the hidden state at every step, and then each last state
        def layer(x, w, r, lengths, initial, direction, layout)
          if layout == 1
            x = swap_first_axes(x)
            initial = initial.map { |state| state && swap_first_axes(state) }
          end

          sides = choose(:direction, direction, DIRECTIONS).each_with_index.map do |backwards, side|
            cell = yield(side, side_of(r, side))
            # The inputs' products are taken for all steps at once, before the loop.
            projected = multiply(x, side_of(w, side))
            projected += cell.input_bias if cell.input_bias
            states = initial.map { |state| state ? state.row(side) : zero_state(x, r) }
            run_side(projected, states, lengths, backwards, cell)
          end

          steps = op(:stack, *sides.flat_map(&:stacks), axis: 1)
          finals = sides.map(&:state).transpose.map { |states| op(:stack, *states, axis: 0) }
          return [steps, *finals] if layout.zero?

          [steps.transpose([2, 0, 1, 3]), *finals.map { |state| swap_first_axes(state) }]
        end

        def zero_state(x, r)
          width = r.is_a?(Value) ? r.size(2) : r.integers.size(1)
          Value.from(0, x.dtype).expand([x.size(1), width])
        end

        def swap_first_axes(x) = x.transpose([1, 0, 2])

        # @return [Outcome] the last states, and one stack: the hidden state at every step
        def run_side(projected, states, lengths, backwards, cell)
          sequences = [projected]
          sequences << within_lengths(projected, lengths) if lengths
          outcome = iterate(states, sequences: sequences.map { |rows| in_direction(rows, backwards) }) do |state, rows|
            advance(cell, state, rows.fetch(0), rows[1])
          end

          shape = states.fetch(0).sizes
          finals = outcome.state.map { |state| state.reshape(shape) }
          # An empty sequence ends in zeros, as in ONNX Runtime.
          finals = finals.map { |state| where((lengths > 0).along(0, state), state, 0) } if lengths
          steps = outcome.stacks.fetch(0).reshape([projected.size(0), *shape])
          Outcome.new(finals, [in_direction(steps, backwards)])
        end

        # A boolean [steps, batch, 1] mask.
        def within_lengths(projected, lengths)
          range(0, projected.size(0)).along(0, projected) < lengths.cast(:int64).along(1, projected)
        end

        # Beyond its length, where `active` is false, a sequence keeps its states and gives zeros.
        def advance(cell, state, projected, active)
          stepped = cell.step.call(projected, state)
          return Iteration.new(state: stepped, stacked: stepped.first(1)) unless active

          kept = stepped.each_with_index.map { |value, position| where(active, value, state.fetch(position)) }
          Iteration.new(state: kept, stacked: [where(active, stepped.fetch(0), 0)])
        end
      end
    end
  end
end
