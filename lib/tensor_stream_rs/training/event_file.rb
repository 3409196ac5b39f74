# frozen_string_literal: true

require "fileutils"

module TensorStreamRs
  module Training
    # TensorFlow's Event messages, as TFRecords. The numbers are those of the fields in event.proto and summary.proto.
    class EventFile
      # CRC-32C, which Zlib lacks.
      CRC_TABLE = Array.new(256) { |byte| (1..8).reduce(byte) { |crc, _| (crc >> 1) ^ (crc.odd? ? 0x82f63b78 : 0) } }.freeze
      SESSION_START = 1

      def initialize(folder)
        FileUtils.mkdir_p(folder)
        # TensorBoard reads a folder's files in the order of their names.
        @file = File.open(File.join(folder, "events.out.tfevents.#{Time.now.strftime("%s.%N")}.#{Process.pid}"), "wbx")
        @file.sync = true
        event(0, bytes(3, "brain.Event:2"))
      end

      def restart(step) = event(step, bytes(7, integer(1, SESSION_START)))

      def scalar(tag, value, step) = summary(tag, step, key(2, 5) + [value].pack("e"))

      # @param figures [Array<Float>] the least, the greatest, the count, the sum, and the sum of squares
      def histogram(tag, figures, limits, counts, step)
        totals = figures.each_with_index.map { |figure, at| double(at + 1, figure) }.join
        summary(tag, step, bytes(5, totals + bytes(6, limits.pack("E*")) + bytes(7, counts.pack("E*"))))
      end

      def image(tag, shape, png, step)
        summary(tag, step, bytes(4, shape.each_with_index.map { |length, at| integer(at + 1, length) }.join + bytes(4, png)))
      end

      def close = @file.close

      private

      def summary(tag, step, value) = event(step, bytes(5, bytes(1, bytes(1, tag.to_s.encode(Encoding::UTF_8)) + value)))

      def event(step, content)
        unless step.is_a?(Integer) && step.between?(0, 2**63 - 1)
          raise TensorStream::ValueError, "a step must be an Integer from 0 on, not #{step.inspect}"
        end

        message = double(1, Time.now.to_f) + integer(2, step) + content
        length = [message.bytesize].pack("Q<")
        @file.write(length + checksum(length) + message + checksum(message))
        nil
      end

      def checksum(data)
        crc = data.each_byte.reduce(0xffffffff) { |sum, byte| CRC_TABLE[(sum ^ byte) & 0xff] ^ (sum >> 8) } ^ 0xffffffff
        [((crc >> 15) | (crc << 17)) + 0xa282ead8].pack("V")
      end

      def varint(number)
        number.digits(128).then { |digits| digits.each_with_index.map { |digit, at| (at < digits.size - 1) ? digit + 128 : digit } }.pack("C*")
      end

      def key(field, wire_type) = varint(field << 3 | wire_type)

      def integer(field, number) = key(field, 0) + varint(number)

      def double(field, number) = key(field, 1) + [number].pack("E")

      def bytes(field, data) = key(field, 2) + varint(data.bytesize) + data.b
    end
  end
end
