# frozen_string_literal: true

module TensorStreamRs
  module Layers
    # What LSTM and GRU share: a loop over sequences of shape `[batch, steps, features]`, with PyTorch's formulas.
    class Recurrent < Layer
      # @param return_sequences [Boolean] give every step's output, and not only the last
      # @param return_state [Boolean] give `[output, state]`
      # @param reverse [Boolean] read each sequence from its end; outputs stay beside their steps
      def initialize(units, return_sequences: false, return_state: false, reverse: false, name: nil)
        super(name:)
        @units, @return_sequences, @return_state, @reverse = count(units, "units"), return_sequences, return_state, reverse
      end

      # @param lengths [TensorStream::Tensor, nil] beyond its length, a sequence keeps its state and gives zeros
      # @param state [Array<TensorStream::Tensor>, nil] the first state, `[hidden]` or `[hidden, cell]`; zeros by default
      def call(input, lengths: nil, state: nil)
        x = TF.transpose(floats(input, rank: 3), [1, 0, 2])
        live = TF.expand_dims(TF.transpose(TF.sequence_mask(lengths, TF.shape(x)[0])), 2) if lengths
        states = unroll(x, live, state ? [state].flatten : Array.new(state_size) { TF.zeros([TF.shape(x)[1], @units], x.dtype) })
        final = states.map { |part| TF.reshape(part[@reverse ? 0 : -1], [-1, @units]) }
        output = @return_sequences ? sequences(states[0], live, x) : final[0]
        @return_state ? [output, final] : output
      end

      # @api private
      def from_pytorch(tensors)
        names = {"weight_ih" => "kernel", "weight_hh" => "recurrent_kernel", "bias_ih" => "bias", "bias_hh" => "recurrent_bias"}
        tensors.to_h do |name, tensor|
          [names.fetch(name.delete_suffix(@reverse ? "_l0_reverse" : "_l0").delete_suffix("_l0"), name), tensor.transpose]
        end
      end

      private

      # The inputs of all steps are projected at once, outside the loop.
      def unroll(x, live, first)
        width = gates * @units
        projected = TF.matmul(x, weight(:kernel, [features(x), width], dtype: x.dtype)) + weight(:bias, [width], initializer: bias_initializer, dtype: x.dtype)
        kernel = weight(:recurrent_kernel, [@units, width], initializer: TF.orthogonal_initializer, dtype: x.dtype)
        bias = weight(:recurrent_bias, [width], initializer: TF.zeros_initializer, dtype: x.dtype)
        advance = lambda do |state, rows|
          following = step(rows[0], TF.matmul(state[0], kernel) + bias, state)
          live ? following.zip(state).map { |new, old| TF.where(rows[1], new, old) } : following
        end
        TF.scan(advance, [projected, live].compact, initializer: first, reverse: @reverse)
      end

      def sequences(hidden, live, x)
        TF.transpose(live ? hidden * TF.cast(live, x.dtype) : hidden, [1, 0, 2]).tap do |all|
          all.set_shape([nil, x.shape[0].value, @units])
        end
      end

      def bias_initializer = TF.zeros_initializer
    end

    # A long short-term memory. Its state is `[hidden, cell]`.
    class LSTM < Recurrent
      private

      def gates = 4

      def state_size = 2

      # The forget gate's bias starts at 1, as in Keras.
      def bias_initializer = TF.constant_initializer([0.0, 1.0, 0.0, 0.0].flat_map { |start| [start] * @units })

      def step(from_input, from_state, state)
        write, keep, candidate, show = TF.split(from_input + from_state, 4, 1)
        cell = TF.sigmoid(keep) * state[1] + TF.sigmoid(write) * TF.tanh(candidate)
        [TF.sigmoid(show) * TF.tanh(cell), cell]
      end
    end

    # A gated recurrent unit. Its state is `[hidden]`.
    class GRU < Recurrent
      private

      def gates = 3

      def state_size = 1

      def step(from_input, from_state, state)
        inputs, recalled = TF.split(from_input, 3, 1), TF.split(from_state, 3, 1)
        reset, keep = [0, 1].map { |gate| TF.sigmoid(inputs[gate] + recalled[gate]) }
        candidate = TF.tanh(inputs[2] + reset * recalled[2])
        [candidate + keep * (state[0] - candidate)]
      end
    end
  end
end
