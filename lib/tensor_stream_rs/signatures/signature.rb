# frozen_string_literal: true

module TensorStreamRs
  module Signatures
    # One function's parameters, from a line such as `reduce_sum(input, axis|reduction_indices = nil; name = nil)`.
    # {Parameter} has the syntax of each.
    #
    # Callers may give them by position or by keyword, as in Python. The implementation always gets those before the
    # `;` by position and the rest by keyword, with the defaults filled in.
    class Signature
      # Whether an argument may stand for a default, hold keywords or hold a static shape. If none does, a call can
      # skip most of {#bind}.
      NEEDS_BINDING = ->(value) { value in nil | Array | Hash | TensorStream::TensorShape | Dimension }
      # Shapes are short, so a longer Array is not searched for dimensions.
      LONGEST_SHAPE = 32

      # @return [String] the function's name, such as "nn.relu"
      attr_reader :label

      def initialize(label, text)
        @label = label
        @text = text
      end

      # The declaration as the manual shows it, without the `;`.
      def to_s
        list = @text.tr(";", ",").delete_prefix(", ")
        "#{label}(#{list})"
      end

      # Parsed on first use, as a program calls few of the functions.
      def parameters
        @parameters ||= begin
          positional, _semicolon, keywords = @text.partition(";")
          parse(positional, by_position: true) + parse(keywords, by_position: false)
        end
      end

      # @return [Array(Array, Hash)] the implementation's arguments and keywords, for those of a call
      def bind(arguments, keywords)
        # Most calls already have the implementation's form, and building a graph makes several for each node.
        if arguments.size == implementation_arity && arguments.none?(NEEDS_BINDING)
          complete_keywords = merge_defaults(keywords)
          return [arguments, complete_keywords] if complete_keywords
        end

        arguments, keywords = separate_keywords(arguments, keywords)
        for_implementation(values_by_index(arguments, keywords))
      end

      private

      def parse(list, by_position:)
        list.split(",").map { |declaration| Parameter.new(declaration.strip, by_position:) }
      end

      # How many arguments the implementation takes by position. It is -1, which no call matches, if it also
      # requires a keyword.
      def implementation_arity
        @implementation_arity ||= begin
          requires_keyword = parameters.any? { |parameter| !parameter.by_position && parameter.required? }
          requires_keyword ? -1 : parameters.count(&:by_position)
        end
      end

      # @return [Hash, nil] the implementation's keywords; nil if any of `keywords` needs more than a merge
      def merge_defaults(keywords)
        defaults = default_keywords
        return defaults if keywords.empty?

        all_plain = keywords.all? do |key, value|
          next false unless defaults.key?(key)

          value.nil? ? defaults[key].nil? : !NEEDS_BINDING.call(value)
        end
        defaults.merge(keywords) if all_plain
      end

      # The keywords that result from a call with no keywords, whatever its arguments.
      def default_keywords
        @default_keywords ||= begin
          dummy_arguments = (0...implementation_arity).to_h { |index| [index, []] }
          for_implementation(dummy_arguments).last
        end
      end

      # As in Ruby 2, a last Hash of Symbols is keywords. Pairs whose keys are not Symbols are a Hash argument that
      # was written without its braces.
      def separate_keywords(arguments, keywords)
        last = arguments.last
        if last.is_a?(Hash) && keywords.empty? && arguments.size > required_count && last.keys.all?(Symbol)
          return [arguments.take(arguments.size - 1), last]
        end
        return [arguments, keywords] if keywords.all? { |key, _value| key.is_a?(Symbol) }

        true_keywords, pairs = keywords.partition { |key, _value| key.is_a?(Symbol) }
        [[*arguments, pairs.to_h], true_keywords.to_h]
      end

      # @return [Hash{Integer => Object}] each value that was given, by its parameter's index
      def values_by_index(arguments, keywords)
        arguments = gather_rest(arguments)
        if arguments.size > most_positional
          refuse("takes at most #{most_positional} arguments by position, not #{arguments.size}")
        end

        given = {}
        arguments.each_with_index { |value, index| given[index] = plain_shapes(value) }
        keywords.each { |key, value| add_keyword(given, key, value) }
        given
      end

      # Puts the arguments for a `*` parameter into one Array.
      def gather_rest(arguments)
        last_index = most_positional - 1
        return arguments unless parameters[last_index]&.mark == "*" && arguments.size >= last_index

        [*arguments.first(last_index), arguments.drop(last_index)]
      end

      def add_keyword(given, key, value)
        index = indices_by_name[key]
        refuse("has no keyword #{key}; it takes #{indices_by_name.keys.join(", ")}") unless index
        return if value.nil? && given.key?(index)

        value = plain_shapes(value)
        earlier = given[index]
        unless earlier.nil? || earlier.eql?(value)
          refuse("got two values for #{parameters.fetch(index).names.join(" or ")}")
        end
        given[index] = value
      end

      # @param given [Hash] from {#values_by_index}
      def for_implementation(given)
        arguments = []
        keywords = {}
        parameters.each_with_index do |parameter, index|
          value = given.key?(index) ? given_value(parameter, given[index]) : omitted_value(parameter)
          case parameter.mark
          when ""
            if parameter.by_position
              arguments << value
            elsif !value.nil? || !parameter.default_in_implementation?
              keywords[parameter.name] = value
            end
          when "*" then arguments.concat(value || [])
          when "!" then check_supported(parameter, value)
          end
        end
        [arguments, keywords]
      end

      # As None does in Python, nil asks for the default. But where that is true, nil means false.
      def given_value(parameter, value)
        (value.nil? && !parameter.default.equal?(true)) ? parameter.default : value
      end

      def omitted_value(parameter)
        refuse("needs #{parameter.name}") if parameter.required?
        parameter.default
      end

      def check_supported(parameter, value)
        return if value.eql?(parameter.default)

        refuse("does not support #{parameter.name}: #{value.inspect[0, 80]}")
      end

      # Turns TensorShapes into Arrays and Dimensions into Integers, up to two Arrays deep.
      def plain_shapes(value, depth_left = 2)
        return Dimension.plain(value) unless value.is_a?(Array)
        return value if depth_left.zero? || value.size > LONGEST_SHAPE
        return value if value.none? { |item| item in TensorStream::TensorShape | Dimension | Array }

        value.map { |item| plain_shapes(item, depth_left - 1) }
      end

      def indices_by_name
        @indices_by_name ||= parameters.each_with_index.with_object({}) do |(parameter, index), indices|
          parameter.names.each { |name| indices[name] = index }
        end
      end

      # How many arguments a caller may give by position.
      def most_positional
        @most_positional ||= parameters.index(&:keyword_only) || parameters.size
      end

      def required_count
        @required_count ||= parameters.count(&:required?)
      end

      def refuse(problem) = raise(TensorStream::ValueError, "#{label} #{problem}")
    end
  end
end
