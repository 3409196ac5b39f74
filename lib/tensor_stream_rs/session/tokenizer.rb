# frozen_string_literal: true

require "strscan"

module TensorStreamRs
  # Cuts a text into tokens, as ONNX Runtime's Tokenizer does. Of the matches that start first, that takes the longest,
  # where Ruby takes the first that it finds.
  # @api private
  class Tokenizer
    # With neither a `token` nor `separators`, each character is a token.
    # @param token [String, nil] the source of a Regexp that matches a token
    # @param separators [Array<String>, nil] sources that match what lies between tokens, which are applied in turn
    # @param shortest [Integer] a token of fewer characters is dropped
    # @param backtracks [Boolean] whether Ruby's first match may be shorter than another
    def initialize(token: nil, separators: nil, shortest: 1, backtracks: false)
      @token = token && Regexp.new(token)
      @separators = separators&.map { |source| Regexp.new(source) }
      @shortest = shortest
      @backtracks = backtracks
      @longer = {}
    end

    def tokens(text)
      token = @token
      return matches(text, token) if token

      separators = @separators or return text.chars
      separators.reduce([text]) { |pieces, separator| pieces.flat_map { |piece| between(piece, separator) } }
    end

    private

    def matches(text, token)
      scanner = StringScanner.new(text, fixed_anchor: true)
      found = []
      while (match = find_next(scanner, token))
        if match.size >= @shortest
          found << match
        else
          # A longer one may start inside it.
          scanner.pos -= match.bytesize
          break unless scanner.getch
        end
      end
      found
    end

    def between(text, separator)
      scanner = StringScanner.new(text, fixed_anchor: true)
      pieces = []
      until scanner.eos?
        start = scanner.pos
        match = find_next(scanner, separator)
        scanner.terminate unless match
        pieces << text.byteslice(start...scanner.pos - match.to_s.bytesize).to_s
        scanner.getch if match == ""
      end
      pieces.select { |piece| piece.size >= @shortest }
    end

    # @return [String, nil] the next match, after which the scanner then stands
    def find_next(scanner, regexp)
      return unless scanner.skip_until(regexp)

      match = scanner.matched.to_s
      return match unless @backtracks

      start = scanner.pos - match.bytesize
      match = lengthened(scanner.string, start, match, regexp)
      scanner.pos = start + match.bytesize
      match
    end

    # Asks for a match that ends later, until there is none. Anchors need the character before it too.
    def lengthened(text, start, match, regexp)
      before = text.byteslice([start - 4, 0].max...start).to_s.scrub[-1].to_s
      scanner = StringScanner.new(text.byteslice((start - before.bytesize)..).to_s, fixed_anchor: true)
      scanner.pos = before.bytesize
      while (longer = scanner.check(ending_after(regexp, before.size + match.size)))
        match = longer
      end
      match
    end

    # The same expression, but only where more than `count` characters lie before its end.
    def ending_after(regexp, count)
      @longer[[regexp, count]] ||= Regexp.new("(?:#{regexp.source})(?<=(?m:.){#{count + 1}})")
    end
  end
end
