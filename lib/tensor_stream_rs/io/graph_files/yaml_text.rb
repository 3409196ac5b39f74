# frozen_string_literal: true

module TensorStreamRs
  module GraphFiles
    # Writes nodes' records as YAML that reads back as Psych's would, in a small part of Psych's time.
    class YamlText
      # How many elements of a tensor become text at a time.
      PIECE = 1 << 16
      # About what an element takes in a Ruby Array.
      BYTES_PER_ELEMENT = 8

      # @param records [Enumerable<Hash>] as {Records.write} gives them
      def self.write(path, records)
        File.open(path, "wb") { |file| new(file).write(records) }
      end

      def initialize(file)
        @file = file
        @first_lines = {}
      end

      def write(records)
        @file.write(records.none? ? "--- []" : "---")
        records.each do |record|
          @file.write(first_line(record[:op]), Native.yaml_entries(record.except(:op, :attrs), 2), "\n  :attrs:")
          write_attrs(record[:attrs])
        end
        @file.write("\n")
      end

      private

      # Exactly as Psych writes it, since {Checkpoint::YamlFile} finds the variables in this file by that line.
      def first_line(op)
        @first_lines[op] ||= begin
          scalar = op.match?(/\A\w+\z/) ? op.to_yaml[/ (.*)/, 1] : Native.yaml_flow(op)
          "\n- :op: #{scalar}"
        end
      end

      def write_attrs(attrs)
        return @file.write(" {}") if attrs.empty?

        value = attrs[:value]
        return @file.write(Native.yaml_entries(attrs, 4)) unless value.is_a?(Tensor)

        check_readable(value)
        @file.write("\n    :value: ")
        write_tensor(value)
        @file.write(Native.yaml_entries(attrs.except(:value), 4))
      end

      # One broadcast element takes no memory here, but is written out in full and read back into Arrays.
      def check_readable(tensor)
        return unless tensor.strides.all?(0) && tensor.size * BYTES_PER_ELEMENT > TensorStreamRs.memory_limit

        raise LimitError,
          "a constant of shape #{tensor.shape} is above the memory limit, so it could never be read back"
      end

      def write_tensor(tensor)
        return @file.write(Native.yaml_flow(tensor)) if tensor.size <= PIECE

        row_count = tensor.shape.fetch(0)
        rows_per_piece = PIECE / (tensor.size / row_count)
        (0...row_count).step([rows_per_piece, 1].max) do |row|
          @file.write(row.zero? ? "[" : ", ")
          if rows_per_piece.zero?
            write_tensor(tensor[row])
          else
            list = Native.yaml_flow(tensor[row...row + rows_per_piece])
            # Without the list's own brackets.
            @file.write(list.byteslice(1..-2))
          end
        end
        @file.write("]")
      end
    end
  end
end
