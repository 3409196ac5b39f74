# frozen_string_literal: true

module TensorStreamRs
  module Signatures
    # Stands in front of one object's functions, and binds their arguments.
    class Front < Module
      def add(name, signature)
        define_method(name) do |*arguments, **keywords, &block|
          listed, named = signature.bind(arguments, keywords)
          result = super(*listed, **named, &block) # steep:ignore
          result.graph.note_requested_name(named[:name], result) if result.is_a?(TensorStream::Operation) && named[:name]
          result
        end
      end
    end

    # Binding this one here would slow the building of a graph by a quarter.
    SELF_BOUND = "convert_to_tensor"

    # Under each of the manual's headings, a {Signature} for each function, or a pair of a second name and the first.
    @sections = {}
    @fronts = {}

    class << self
      attr_reader :sections

      # @param lines [String] one {Signature} to a line, or `second_name = first_name`. A name may start with `nn.` and
      #   the like, or with a class, as in `Train::Saver.new` and `Train::Saver#save`.
      def declare(heading, lines)
        @sections[heading] = lines.lines(chomp: true).map do |line|
          label, open, text = line.partition("(")
          open.empty? ? second_name(line.partition(" = ").first, line.partition(" = ").last) : front(label, Signature.new(label, text.chop))
        end
      end

      # @return [Array(Module, Symbol)] where the function is an instance method, and its name
      def locate(label)
        path, separator, name = label.rpartition(/[.#]/)
        return [TensorStream.const_get(path), (separator == "#") ? name.to_sym : :initialize] if path.match?(/\A[A-Z]/)

        [receiver(path).singleton_class, name.to_sym]
      end

      private

      def receiver(path)
        return TensorStream if path.empty?

        path.match?(/\A[A-Z]/) ? TensorStream.const_get(path) : TensorStream.public_send(path)
      end

      def front(label, signature)
        return signature if label == SELF_BOUND

        owner, name = locate(label)
        (@fronts[owner] ||= Front.new.tap { |front| owner.prepend(front) }).add(name, signature)
        signature
      end

      def second_name(second, first)
        owner, name = locate(second)
        path, _, function = first.rpartition(".")
        target = receiver(path)
        owner.define_method(name) { |*arguments, **keywords, &block| target.public_send(function, *arguments, **keywords, &block) }
        [second, first]
      end
    end
  end
end
