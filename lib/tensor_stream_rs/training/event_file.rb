# frozen_string_literal: true

require "fileutils"

module TensorStreamRs
  module Training
    # TensorFlow's Event messages, as TFRecords.
    class EventFile
      # The parts of event.proto and summary.proto that we write.
      SCHEMA = Protobuf.new(
        Event: {
          1 => [:wall_time, :double], 2 => [:step, :integer], 3 => [:file_version, :string],
          5 => [:summary, :Summary], 7 => [:session_log, :SessionLog]
        },
        SessionLog: {1 => [:status, :integer]},
        Summary: {1 => [:value, [:Value]]},
        Value: {
          1 => [:tag, :string], 2 => [:simple_value, :float], 4 => [:image, :Image], 5 => [:histo, :Histogram]
        },
        Image: {
          1 => [:height, :integer], 2 => [:width, :integer], 3 => [:colorspace, :integer], 4 => [:png, :string]
        },
        Histogram: {
          1 => [:min, :double], 2 => [:max, :double], 3 => [:num, :double], 4 => [:sum, :double],
          5 => [:sum_squares, :double], 6 => [:bucket_limit, :doubles], 7 => [:bucket, :doubles]
        }
      )

      # CRC-32C, which Zlib lacks.
      CRC_POLYNOMIAL = 0x82f63b78
      CRC_TABLE = Array.new(256) do |byte|
        (1..8).reduce(byte) { |crc, _| crc.odd? ? (crc >> 1) ^ CRC_POLYNOMIAL : crc >> 1 }
      end.freeze
      CRC_MASK_DELTA = 0xa282ead8
      SESSION_START = 1

      # A histogram's totals, under the names of their fields in summary.proto.
      Statistics = Struct.new(:min, :max, :num, :sum, :sum_squares)

      def initialize(folder)
        FileUtils.mkdir_p(folder)
        # TensorBoard reads a folder's files in the order of their names.
        name = "events.out.tfevents.#{Time.now.strftime("%s.%N")}.#{Process.pid}"
        @file = File.open(File.join(folder, name), "wbx")
        @file.sync = true
        event(0, {file_version: "brain.Event:2"})
      end

      # TensorBoard's Python server takes a run's first start for its beginning, and purges only at a later one.
      def restart(step)
        2.times { event(step, {session_log: {status: SESSION_START}}) }
      end

      def scalar(tag, value, step) = summary(tag, step, {simple_value: value})

      # @param limits [Array<Float>] the upper edge of each bucket
      def histogram(tag, statistics, limits, counts, step)
        summary(tag, step, {histo: {**statistics.to_h, bucket_limit: limits, bucket: counts}})
      end

      def image(tag, shape, png, step)
        height, width, colorspace = shape
        summary(tag, step, {image: {height:, width:, colorspace:, png:}})
      end

      def close = @file.close

      private

      def summary(tag, step, value)
        event(step, {summary: {value: [value.merge(tag: tag.to_s.encode(Encoding::UTF_8))]}})
      end

      def event(step, content)
        unless step.is_a?(Integer) && step.between?(0, 2**63 - 1)
          raise TensorStream::ValueError, "a step must be an Integer from 0 on, not #{step.inspect}"
        end

        message = SCHEMA.dump(content.merge(wall_time: Time.now.to_f, step:))
        length = [message.bytesize].pack("Q<")
        @file.write(length + checksum(length) + message + checksum(message))
        nil
      end

      # TFRecord's masked CRC: rotated right by 15 bits, plus a constant.
      def checksum(data)
        crc = data.each_byte.reduce(0xffffffff) { |sum, byte| CRC_TABLE[(sum ^ byte) & 0xff] ^ (sum >> 8) }
        crc ^= 0xffffffff
        rotated = (crc >> 15) | (crc << 17)
        [rotated + CRC_MASK_DELTA].pack("V")
      end
    end
  end
end
