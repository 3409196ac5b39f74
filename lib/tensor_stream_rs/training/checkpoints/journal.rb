# frozen_string_literal: true

module TensorStreamRs
  module Training
    # Keeps the rows of an epoch's ranked scores, such as the AUC, in files beside its checkpoints. They grow with the
    # epoch, so each save appends only the new ones, and its checkpoint notes how many there are.
    class Journal
      # The size of a value, which is a float32.
      BYTES = 4

      def initialize(folder)
        @folder = folder
        @marks = {}
      end

      # A mark is the JSON object `{file:, index:, count:, crc:}`: the first `count` values in `file` are the rows of
      # the score at `index`.
      # @return [Array<Hash>] the marks that a checkpoint must keep
      def append(tally, epoch_step)
        tally.totals.each_with_index.filter_map do |values, index|
          next unless tally.ranked?(index) && values.any?

          file = "ranks-#{epoch_step}-#{index}.f32"
          mark = @marks[file] || {file:, index:, count: 0, crc: 0}
          bytes = values.drop(mark[:count]).pack("e*")
          write(file, mark[:count] * BYTES, bytes)
          @marks[file] = mark.merge(count: values.size, crc: Zlib.crc32(bytes, mark[:crc]))
        end
      end

      # @return [Hash{Integer => Array<Float>}] the rows up to the marks, by the index of their score
      # @raise [FormatError] if they are not as they were
      def read(marks)
        marks.to_h do |mark|
          path = File.join(@folder, File.basename(mark[:file]))
          bytes = File.exist?(path) ? File.binread(path, mark[:count] * BYTES).to_s : ""
          is_whole = bytes.size == mark[:count] * BYTES && Zlib.crc32(bytes) == mark[:crc]
          raise FormatError, "#{path} is missing or damaged" unless is_whole

          values = bytes.unpack("e*") #: Array[Float]
          [mark[:index], values]
        end
      end

      # Goes on from a checkpoint's marks.
      def resume(marks)
        @marks = marks.to_h { |mark| [mark[:file], mark] }
      end

      private

      # Whatever lies past `offset` was left by a save that did not finish.
      def write(file, offset, bytes)
        File.open(File.join(@folder, file), File::WRONLY | File::CREAT | File::BINARY) do |io|
          io.truncate(offset)
          io.seek(offset)
          io.write(bytes)
          io.fsync
        end
      end
    end
  end
end
