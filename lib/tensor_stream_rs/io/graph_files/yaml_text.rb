# frozen_string_literal: true

module TensorStreamRs
  module GraphFiles
    # Writes nodes' records as YAML that reads back as Psych's would, in a small part of Psych's time.
    class YamlText
      # The elements of a tensor that become text at a time.
      PIECE = 1 << 16

      # @param records [Enumerable<Hash>] as {Records.write} gives them
      def self.write(path, records) = File.open(path, "wb") { |file| new(file).write(records) }

      def initialize(file)
        @file = file
        # As Psych writes them, since TensorStream's checkpoints find their variables' types in this file by line.
        @openings = Hash.new do |openings, op|
          openings[op] = "\n- :op: #{op.match?(/\A\w+\z/) ? op.to_yaml[/ (.*)/, 1] : Native.yaml_flow(op)}"
        end
      end

      def write(records)
        @file.write(records.none? ? "--- []" : "---")
        records.each do |record|
          @file.write(@openings[record[:op]], Native.yaml_entries(record.except(:op, :attrs), 2), "\n  :attrs:")
          attributes(record[:attrs])
        end
        @file.write("\n")
      end

      private

      def attributes(attrs)
        value = attrs[:value]
        return @file.write(attrs.empty? ? " {}" : Native.yaml_entries(attrs, 4)) unless value.is_a?(Tensor)

        # One item that is broadcast is written out in full, and read back into Arrays.
        if value.strides.all?(0) && value.size * 8 > TensorStreamRs.memory_limit
          raise LimitError, "a constant of shape #{value.shape} is above the memory limit, so it could never be read back"
        end

        @file.write("\n    :value: ")
        tensor(value)
        @file.write(Native.yaml_entries(attrs.except(:value), 4))
      end

      def tensor(value)
        return @file.write(Native.yaml_flow(value)) if value.size <= PIECE

        rows = value.shape.first
        step = PIECE / (value.size / rows)
        (0...rows).step([step, 1].max) do |row|
          @file.write(row.zero? ? "[" : ", ")
          step.zero? ? tensor(value[row]) : @file.write(Native.yaml_flow(value[row...row + step]).byteslice(1..-2))
        end
        @file.write("]")
      end
    end
  end
end
