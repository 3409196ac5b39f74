# frozen_string_literal: true

module TensorStreamRs
  # Every public function's parameters and defaults, declared in one line each in declarations/. {Patches::Bindings}
  # wraps each function with its {Signature}, and `rake generate` makes the manual and the RBS from the same lines.
  # @api private
  module Signatures
    # A second name for the function `target`, declared as `label = target`.
    Alias = Struct.new(:label, :target) do
      def to_s = "#{label} = #{target}" # steep:ignore
    end

    @sections = {}

    class << self
      # @return [Hash{String => Array<Signature, Alias>}] the declarations under each of the manual's headings
      attr_reader :sections

      # @param text [String] one {Signature} or {Alias} to a line; an indented line continues the one above. A name
      #   may start with `nn.` and the like, or with a class, as in `Train::Saver.new` and `Train::Saver#save`.
      def declare(heading, text)
        lines = text.gsub(/\n +/, " ").lines(chomp: true)
        @sections[heading] = lines.map { |line| parse(line) }
      end

      def entries = @sections.values.flatten(1)

      # @param label [String] such as "nn.relu", "Train::Saver.new" or "Train::Saver#save"
      # @return [Array(Module, Symbol)] the module of which the function is an instance method, and its name there
      def locate(label)
        path, separator, name = label.rpartition(/[.#]/)
        return [receiver(path).singleton_class, name.to_sym] unless class_name?(path)

        method_name = (separator == "#") ? name.to_sym : :initialize
        [TensorStream.const_get(path), method_name]
      end

      # @param path [String] what comes before a function's name: nothing, a group such as "nn", or a class
      # @return [Module] what the function is called on
      def receiver(path)
        return TensorStream if path.empty?

        class_name?(path) ? TensorStream.const_get(path) : TensorStream.public_send(path)
      end

      private

      def parse(line)
        label, parenthesis, parameters = line.partition("(")
        return Signature.new(label, parameters.delete_suffix(")")) unless parenthesis.empty?

        label, _equals, target = line.partition(" = ")
        Alias.new(label, target)
      end

      def class_name?(path) = path.match?(/\A[A-Z]/)
    end
  end
end
