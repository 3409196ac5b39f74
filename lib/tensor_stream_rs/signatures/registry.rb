# frozen_string_literal: true

module TensorStreamRs
  # The declarations, by the manual's headings. {Patches::Bindings} puts each one in front of its function.
  module Signatures
    # Under each heading, a {Signature} for each function, or a pair of a second name and the first.
    @sections = {}

    class << self
      attr_reader :sections

      # @param lines [String] one {Signature} to a line, or `second_name = first_name`. A name may start with `nn.` and
      #   the like, or with a class, as in `Train::Saver.new` and `Train::Saver#save`.
      def declare(heading, lines)
        @sections[heading] = lines.lines(chomp: true).map { |line| entry(line) }
      end

      def entries = @sections.values.flatten(1)

      # @return [Array(Module, Symbol)] where the function is an instance method, and its name
      def locate(label)
        path, separator, name = label.rpartition(/[.#]/)
        return [receiver(path).singleton_class, name.to_sym] unless class_name?(path)

        [TensorStream.const_get(path), (separator == "#") ? name.to_sym : :initialize]
      end

      # @param path [String] what comes before a function's name: nothing, a group such as "nn", or a class
      # @return [Module] what the function is called on
      def receiver(path)
        return TensorStream if path.empty?

        class_name?(path) ? TensorStream.const_get(path) : TensorStream.public_send(path)
      end

      private

      def entry(line)
        label, parenthesis, parameters = line.partition("(")
        return Signature.new(label, parameters.delete_suffix(")")) unless parenthesis.empty?

        second_name, _, first_name = line.partition(" = ")
        [second_name, first_name]
      end

      def class_name?(path) = path.match?(/\A[A-Z]/)
    end
  end
end
