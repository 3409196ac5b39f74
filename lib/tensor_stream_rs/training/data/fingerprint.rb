# frozen_string_literal: true

module TensorStreamRs
  module Training
    # A running checksum of a stream's first `batches`.
    Fingerprint = Struct.new(:batches, :crc)

    class Fingerprint
      NONE = new(0, 0).freeze

      # With one more batch.
      def add(table)
        checksums = table.checksums(:x, :y, :present, :sample_weights)
        Fingerprint.new(batches + 1, Zlib.crc32(JSON.generate(checksums), crc))
      end
    end
  end
end
