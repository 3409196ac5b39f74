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
        @units = count(units, "units")
        @return_sequences = return_sequences
        @return_state = return_state
        @reverse = reverse
      end

      # At a step of padding, a sequence keeps its state and gives zeros.
      # @param lengths [TensorStream::Tensor, nil] the steps beyond these are padding; by default the input's mask tells
      # @param state [Array<TensorStream::Tensor>, nil] the first state, `[hidden]` or `[hidden, cell]`; zeros by default
      def call(input, lengths: nil, state: nil)
        x = floats(input, rank: 3)
        real = lengths ? TF.sequence_mask(lengths, TF.shape(x)[1]) : mask_of(x)
        first = state ? [state].flatten : Array.new(state_size) { TF.zeros([TF.shape(x)[0], @units], x.dtype) }
        states = unroll(zero_padding(x, real), real, first)
        final = states.map { |part| TF.reshape(part[@reverse ? 0 : -1], [-1, @units]) }
        output = @return_sequences ? with_mask(sequences(states[0], real, x), (real if Masks.of(x))) : final[0]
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

      # Each part of the state after every step, as `[steps, batch, units]`.
      def unroll(x, real, first)
        projected = project(TF.transpose(x, [1, 0, 2]))
        kernel = weight(:recurrent_kernel, [@units, gates * @units], initializer: TF.orthogonal_initializer, dtype: x.dtype)
        bias = weight(:recurrent_bias, [gates * @units], initializer: TF.zeros_initializer, dtype: x.dtype)
        live = TF.expand_dims(TF.transpose(real), 2) if real
        advance = lambda do |state, slices|
          from_input, is_live = slices
          following = step(from_input, TF.matmul(state[0], kernel) + bias, state)
          is_live ? following.zip(state).map { |new, old| TF.where(is_live, new, old) } : following
        end
        TF.scan(advance, [projected, live].compact, initializer: first, reverse: @reverse)
      end

      # The inputs of all steps are projected at once, outside the loop.
      def project(x)
        kernel = weight(:kernel, [features(x), gates * @units], dtype: x.dtype)
        TF.matmul(x, kernel) + weight(:bias, [gates * @units], initializer: bias_initializer, dtype: x.dtype)
      end

      def sequences(hidden, real, x)
        all = zero_padding(TF.transpose(hidden, [1, 0, 2]), real)
        all.set_shape([nil, x.shape[1].value, @units])
        all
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
