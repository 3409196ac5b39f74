# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    module Onnx
      # Sequences of tensors. A sequence is an Array of {Value}s, so its length and the positions in it must be known
      # while loading. A rule that gives one wraps it in the Array of its outputs.
      class Sequences < Importer
        define("SequenceEmpty") { |dtype: 1| [[]] }
        define("SequenceConstruct") { |first, *others| [[first, *others]] }
        define("SequenceLength") { |sequence| Value.from(sequence.size) }
        define("SequenceAt") { |sequence, position| sequence.fetch(known_position(position)) }

        define "SequenceInsert" do |sequence, x, position = nil|
          at = position ? known_position(position) : sequence.size
          [[*sequence[...at], x, *sequence[at..]]]
        end

        define "ConcatFromSequence" do |sequence, axis:, new_axis: 0|
          new_axis.zero? ? concat(sequence, axis) : op(:stack, *sequence, axis:)
        end

        # `split` is a list of the parts' lengths, or the one length of all but the last.
        define "SplitToSequence" do |x, split = nil, axis: 0, keepdims: 1|
          next [outputs(:split, split.list.size, x, split, axis)] if split&.rank == 1
          next [chunks(x, axis, constant_value(split, "a split"))] if split

          slices = chunks(x, axis, 1)
          [(keepdims == 1) ? slices : slices.map { |slice| slice.squeeze([axis]) }]
        end

        private

        def known_position(position) = constant_value(position.scalar, "a position")

        def chunks(x, axis, chunk_length)
          length = constant_value(x.size(axis), "a length")
          count = (length + chunk_length - 1) / chunk_length
          check_output_count(count)
          lengths = (0...length).step(chunk_length).map { |start| [chunk_length, length - start].min }
          outputs(:split, count, x, lengths, axis)
        end
      end
    end
  end
end
