# frozen_string_literal: true

module TensorStreamRs
  module Layers
    # The base of LSTM and GRU: a loop over sequences of shape `[batch, steps, features]`, with PyTorch's formulas.
    # A subclass defines `gates`, `state_size` and `step`.
    class Recurrent < Layer
      PYTORCH_NAMES = {
        "weight_ih" => "kernel",
        "weight_hh" => "recurrent_kernel",
        "bias_ih" => "bias",
        "bias_hh" => "recurrent_bias"
      }.freeze
      private_constant :PYTORCH_NAMES

      # @param return_sequences [Boolean] give every step's output, and not only the last
      # @param return_state [Boolean] give `[output, state]`
      # @param reverse [Boolean] read each sequence from its end; outputs keep the order of the input's steps
      def initialize(units, return_sequences: false, return_state: false, reverse: false, name: nil)
        super(name:)
        @units = count(units, "units")
        @return_sequences = return_sequences
        @return_state = return_state
        @reverse = reverse
      end

      # At a step of padding, a sequence keeps its state and gives zeros.
      # @param lengths [TensorStream::Tensor, nil] the steps beyond these are padding;
      #   by default the input's mask tells
      # @param state [Array<TensorStream::Tensor>, nil] the first state, `[hidden]` or `[hidden, cell]`;
      #   zeros by default
      def call(input, lengths: nil, state: nil)
        x = floats(input, rank: 3)
        mask = lengths ? TF.sequence_mask(lengths, TF.shape(x)[1]) : mask_of(x)
        first_state = state ? [state].flatten : zero_state(x)
        states = unroll(zero_padding(x, mask), mask, first_state)
        last_state = states.map { |part| last_step(part) }
        output = @return_sequences ? every_output(states.fetch(0), mask, x) : last_state.fetch(0)
        @return_state ? [output, last_state] : output
      end

      # @api private
      def from_pytorch(tensors)
        tensors.to_h do |name, tensor|
          stem = @reverse ? name.delete_suffix("_l0_reverse") : name
          [PYTORCH_NAMES.fetch(stem.delete_suffix("_l0"), name), tensor.transpose]
        end
      end

      private

      def zero_state(x)
        Array.new(state_size) { TF.zeros([TF.shape(x)[0], @units], x.dtype) }
      end

      # Each part of the state after every step, as `[steps, batch, units]`.
      def unroll(x, mask, first_state)
        projected = project(swap_batch_and_steps(x))
        width = gates * @units
        kernel = weight(:recurrent_kernel, [@units, width], initializer: TF.orthogonal_initializer, dtype: x.dtype)
        bias = weight(:recurrent_bias, [width], initializer: TF.zeros_initializer, dtype: x.dtype)
        step_masks = TF.expand_dims(TF.transpose(mask), 2) if mask

        advance = lambda do |state, slices|
          from_input, is_real = slices
          from_state = TF.matmul(state.first, kernel) + bias
          next_state = step(from_input, from_state, state)
          next next_state unless is_real

          next_state.zip(state).map { |updated, previous| TF.where(is_real, updated, previous) }
        end
        TF.scan(advance, [projected, step_masks].compact, initializer: first_state, reverse: @reverse)
      end

      # The inputs of all steps are projected at once, outside the loop.
      def project(x)
        kernel = weight(:kernel, [features(x), gates * @units], dtype: x.dtype)
        product = TF.matmul(x, kernel)
        product + weight(:bias, [gates * @units], initializer: bias_initializer, dtype: x.dtype)
      end

      # The value at the step that was read last.
      def last_step(values)
        position = @reverse ? 0 : -1
        TF.reshape(values[position], [-1, @units])
      end

      def every_output(hidden, mask, x)
        outputs = zero_padding(swap_batch_and_steps(hidden), mask)
        outputs.set_shape([nil, x.shape[1].value, @units])
        # `lengths:` holds for this call alone, so only an input that had a mask hands one on.
        output_mask = mask if Masks.of(x)
        with_mask(outputs, output_mask)
      end

      def swap_batch_and_steps(values) = TF.transpose(values, [1, 0, 2])

      def bias_initializer = TF.zeros_initializer
    end

    # A long short-term memory. Its state is `[hidden, cell]`.
    class LSTM < Recurrent
      private

      def gates = 4

      def state_size = 2

      # The forget gate's bias starts at 1, as in Keras.
      def bias_initializer
        by_gate = [0.0, 1.0, 0.0, 0.0]
        TF.constant_initializer(by_gate.flat_map { |start| [start] * @units })
      end

      def step(from_input, from_state, state)
        input_gate, forget_gate, candidate, output_gate = TF.split(from_input + from_state, 4, 1)
        _hidden, previous_cell = state
        kept = TF.sigmoid(forget_gate) * previous_cell
        written = TF.sigmoid(input_gate) * TF.tanh(candidate)
        cell = kept + written
        hidden = TF.sigmoid(output_gate) * TF.tanh(cell)
        [hidden, cell]
      end
    end

    # A gated recurrent unit. Its state is `[hidden]`.
    class GRU < Recurrent
      private

      def gates = 3

      def state_size = 1

      def step(from_input, from_state, state)
        input_reset, input_update, input_candidate = TF.split(from_input, 3, 1)
        state_reset, state_update, state_candidate = TF.split(from_state, 3, 1)
        reset_gate = TF.sigmoid(input_reset + state_reset)
        update_gate = TF.sigmoid(input_update + state_update)
        candidate = TF.tanh(input_candidate + reset_gate * state_candidate)
        hidden = candidate + update_gate * (state.fetch(0) - candidate)
        [hidden]
      end
    end
  end
end
