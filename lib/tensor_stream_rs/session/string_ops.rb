# frozen_string_literal: true

require_relative "ruby_ops"

module TensorStreamRs
  # The ops on strings that imported models build. Ruby runs them, as it has Unicode's tables and regular expressions.
  # @api private
  module StringOps
    START_MARK = "\x02"
    END_MARK = "\x03"

    class << self
      def join(left, right)
        shape = Inference::Dims.broadcast(left.shape, right.shape).compact
        pairs = [left, right].map { |operand| texts(operand.broadcast_to(shape)) }.transpose
        Tensor.new(pairs.map(&:join), dtype: :string, shape:)
      end

      def match(x, pattern:)
        regexp = Regexp.new(pattern)
        Tensor.new(texts(x).map { |text| regexp.match?(text) }, dtype: :boolean, shape: x.shape)
      end

      # @param change [Symbol, nil] `:downcase` or `:upcase`
      # @param stopwords [Array<String>, nil] texts to leave out, of a single row
      def normalize(x, change: nil, stopwords: nil, case_sensitive: false)
        kept = stopwords ? without_stopwords(x, stopwords, case_sensitive) : texts(x)
        kept = kept.map { |text| change_case(text, change) } if change
        shape = stopwords ? x.shape.take(x.rank - 1) + [kept.size] : x.shape
        Tensor.new(kept, dtype: :string, shape:)
      end

      # @param delimiter [String] empty for any run of whitespace
      # @param counts [Boolean] whether to give how many parts each text has, in place of the parts
      def split(x, delimiter:, most_parts: -1, counts: false)
        separator = Regexp.union(delimiter)
        parts = texts(x).map do |text|
          delimiter.empty? ? text.strip.split(" ", most_parts) : text.split(separator, most_parts)
        end
        counts ? Tensor.new(parts.map(&:size), dtype: :int64, shape: x.shape) : padded(parts, x.shape, "")
      end

      # @param mark [Boolean] whether each text's tokens go between two marks, unless no text has any
      # @param rules [Hash] those of a {Tokenizer}
      def tokenize(x, padding:, mark:, **rules)
        tokenizer = Tokenizer.new(**rules)
        tokens = texts(x).map { |text| tokenizer.tokens(text) }
        tokens = tokens.map { |list| [START_MARK, *list, END_MARK] } if mark && tokens.any?(&:any?)
        padded(tokens, x.shape, padding)
      end

      private

      def texts(tensor) = tensor.reshape(-1).to_a.map { |text| Utf8.from(text) }

      # As ONNX defines, an empty string stands in if nothing is left.
      def without_stopwords(x, stopwords, case_sensitive)
        unless x.shape in [_] | [1, _]
          raise TensorStream::ValueError, "stop words can be removed only from one row, not from shape #{x.shape}"
        end

        key = ->(text) { case_sensitive ? text : change_case(text, :downcase) }
        unwanted = stopwords.to_set(&key)
        kept = texts(x).reject { |text| unwanted.include?(key.call(text)) }
        kept.empty? ? [""] : kept
      end

      # One character for one, as in ONNX Runtime: Ruby would turn "ß" into "SS", and leave the dot of "İ" behind.
      def change_case(text, change)
        changed = text.public_send(change)
        return changed if changed.size == text.size

        text.tr("İ", (change == :downcase) ? "i" : "İ").gsub(/./m) do |character|
          other = character.public_send(change)
          (other.size == 1) ? other : character
        end
      end

      # A tensor with a new last axis, as long as the longest list.
      def padded(lists, shape, padding)
        longest = lists.map(&:size).max || 0
        elements = lists.flat_map { |list| list + [padding] * (longest - list.size) }
        Tensor.new(elements, dtype: :string, shape: [*shape, longest])
      end
    end

    {
      join: [],
      match: %i[pattern],
      normalize: %i[change stopwords case_sensitive],
      split: %i[delimiter most_parts counts],
      tokenize: %i[padding mark token separators shortest backtracks]
    }.each do |name, settings|
      RubyOps.define(:"string_#{name}") do |node, inputs|
        public_send(name, *inputs, **node.options.slice(*settings).compact)
      end
    end
  end
end
