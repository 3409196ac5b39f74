# frozen_string_literal: true

module TensorStreamRs
  # Gives each public function TensorFlow's arguments, by position or by keyword. The manual is made from the same lines.
  # @api private
  module Signatures
    # One function's parameters, from a line such as `reduce_sum(input_tensor, axis|reduction_indices = nil; name = nil)`.
    #
    # Those before the `;` reach the implementation by position, and the rest by keyword, with their defaults filled in.
    # - `a|b`: two names for one parameter.
    # - `a: nil`: only by keyword. With the default `...`, the implementation has its own.
    # - `*a`: any number of arguments.
    # - `~a`: a hint that changes no result, and is dropped.
    # - `!a = nil`: supported only at that default.
    class Signature
      Parameter = Struct.new(:mark, :names, :keyword_only, :text, :default, :by_position) do
        def required? = mark.empty? && !text # steep:ignore
      end
      SYNTAX = /\A(?<mark>[~!*]?)(?<names>[\w|]+)(?:(?<sign> =|:) (?<default>.+))?\z/
      WORDS = {"nil" => nil, "true" => true, "false" => false}.freeze
      # Shapes are short, so a longer Array is not searched for dimensions.
      LONGEST_SHAPE = 32
      NEEDS_CARE = ->(value) { value in nil | Array | Hash | TensorStream::TensorShape | Dimension }

      attr_reader :label

      def initialize(label, text)
        @label = label
        @text = text
      end

      def to_s = "#{label}(#{@text.tr(";", ",").delete_prefix(", ")})"

      # Parsed on first use, as a program calls few of the functions.
      def parameters
        @parameters ||= @text.split(";", -1).each_with_index.flat_map do |list, part|
          list.split(",").map { |item| parameter(item.strip, part.zero?) }
        end
      end

      # @return [Array(Array, Hash)] the implementation's arguments and keywords
      def bind(arguments, keywords)
        named = usual_keywords(keywords) if arguments.size == usual_count && arguments.none?(NEEDS_CARE)
        named ? [arguments, named] : fill(regroup(arguments, keywords).then { |listed, rest| assign(listed, rest) })
      end

      private

      # Most calls have just the implementation's arguments, and building a large graph makes several for each node.
      def usual_count
        @usual_count ||= (parameters.any? { |parameter| !parameter.by_position && parameter.required? }) ? -1 : parameters.count(&:by_position)
      end

      def usual_keywords(keywords)
        defaults = (@defaults ||= fill(parameters.each_index.first(usual_count).to_h { |at| [at, []] }).last)
        return defaults if keywords.empty?

        if keywords.all? { |key, value| defaults.key?(key) && (value.nil? ? defaults[key].nil? : !NEEDS_CARE.call(value)) }
          defaults.merge(keywords)
        end
      end

      def fill(given)
        listed, named = [], {}
        parameters.each_with_index do |parameter, at|
          value = given[at]
          refuse("needs #{parameter.names.first}") if parameter.required? && !given.key?(at)
          # As None in Python, nil asks for the default; but it is false where that is true.
          value = parameter.default if value.nil? && !(parameter.default.equal?(true) && given.key?(at))
          case parameter.mark
          when "" then parameter.by_position ? listed << value : (named[parameter.names[0]] = value unless value.nil? && parameter.text == "...")
          when "*" then listed.concat(value || [])
          when "!" then refuse("does not support #{parameter.names.first}: #{value.inspect[0, 80]}") unless value.eql?(parameter.default)
          end
        end
        [listed, named]
      end

      def parameter(item, by_position)
        parts = SYNTAX.match(item) or raise InternalError, "#{label} declares #{item}"
        names = parts[:names].to_s.split("|").map(&:to_sym)
        Parameter.new(parts[:mark].to_s, names, parts[:sign] == ":", parts[:default], literal(parts[:default]), by_position)
      end

      def literal(text)
        case text
        when nil, "..." then nil
        when /\A"/ then text.delete('"').freeze
        when /\A:/ then text.delete(":").to_sym
        else WORDS.fetch(text) { Integer(text, exception: false) || Float(text) }
        end
      end

      def slots = @slots ||= parameters.each_with_index.flat_map { |parameter, at| parameter.names.map { |name| [name, at] } }.to_h

      def positions = @positions ||= parameters.index(&:keyword_only) || parameters.size

      def required = @required ||= parameters.count(&:required?)

      # Pairs whose keys are not Symbols are a Hash without its braces. A last Hash of Symbols is keywords, as in Ruby 2.
      def regroup(arguments, keywords)
        last = arguments.last
        if last.is_a?(Hash) && keywords.empty? && arguments.size > required && last.keys.all?(Symbol)
          [arguments[...-1].to_a, last]
        elsif keywords.any? { |key, _| !key.is_a?(Symbol) }
          [[*arguments, keywords.reject { |key, _| key.is_a?(Symbol) }], keywords.select { |key, _| key.is_a?(Symbol) }]
        else
          [arguments, keywords]
        end
      end

      # The values that were given, by their parameters' places.
      def assign(arguments, keywords)
        rest = parameters[positions - 1]&.mark == "*"
        arguments = [*arguments.first(positions - 1), arguments.drop(positions - 1)] if rest && arguments.size >= positions - 1
        refuse("takes at most #{positions} arguments by position, not #{arguments.size}") if arguments.size > positions
        given = {}
        arguments.each_with_index { |value, at| given[at] = plain(value) }
        keywords.each do |key, value|
          at = slots[key] || refuse("has no keyword #{key}; it takes #{slots.keys.join(", ")}")
          next if value.nil? && given.key?(at)

          value = plain(value)
          refuse("got two values for #{parameters.fetch(at).names.join(" or ")}") unless given[at].nil? || given[at].eql?(value)
          given[at] = value
        end
        given
      end

      # Turns static shapes and their dimensions into Arrays and Integers.
      def plain(value, depth = 2)
        return Dimension.plain(value) unless value.is_a?(Array)
        unless depth.positive? && value.size <= LONGEST_SHAPE && value.any? { |item| item in TensorStream::TensorShape | Dimension | Array }
          return value
        end

        value.map { |item| plain(item, depth - 1) }
      end

      def refuse(problem) = raise(TensorStream::ValueError, "#{label} #{problem}")
    end
  end
end
