# frozen_string_literal: true

require "strscan"

module TensorStreamRs
  module Exchange
    module Shared
      # A regular expression in RE2's syntax, which ONNX uses, translated to Ruby's.
      class Re2
        # RE2's has no vertical tab.
        SPACE = '\t\n\f\r '
        # What Ruby has no other spelling for, or reads as RE2 does.
        SAME_ESCAPES = /\\(?:[AzbBdDwWaftnrv]|[pP]\{\^?\w+\})/
        NAMED_CLASS = /\[:\^?[a-z]+:\]/
        # A class with members beyond ASCII. Ruby does not fold the case of all of those.
        WIDE_CLASS = /\\[pP]|\A\[.*\\u\{(?![0-7]?\h\})/
        REPETITION = /[*+?]|\{\d+(?:,\d*)?\}/

        # @return [String] for `Regexp.new`
        attr_reader :source

        # @raise [Unsupported] for what RE2 or Ruby lacks, such as a backreference
        def initialize(pattern)
          @pattern = pattern
          refuse unless pattern.valid_encoding?
          @scanner = StringScanner.new(pattern)
          # The flags of each open group.
          @flags = [""]
          @choices = 0
          # With (?a), word boundaries and classes know only ASCII.
          @source = +"(?a:"
          @source << next_part until @scanner.eos?
          @source << ")"
          check
        end

        # Whether a search that backtracks may stop at a match that is not the longest. One repetition cannot.
        def backtracks? = @choices > 1

        private

        def refuse = raise(Unsupported, "the regular expression #{@pattern.inspect}")

        def check
          refuse unless @flags.size == 1
          Regexp.new(source)
        rescue RegexpError
          refuse
        end

        def flag?(letter) = @flags.fetch(-1).include?(letter)

        # RE2's flags last to the end of their group, across any "|". Ruby's do not, so each atom gets its own.
        def atom(text)
          return text unless flag?("i")

          refuse if WIDE_CLASS.match?(text)
          "(?i:#{text})"
        end

        def next_part
          return repetition(@scanner.matched.to_s) if @scanner.scan(REPETITION)
          return quoted(@scanner[1].to_s) if @scanner.scan(/\\Q(.*?)(?:\\E|\z)/m)
          return atom(escape) if @scanner.check(/\\/)

          case (character = @scanner.getch.to_s)
          when "(" then open_group
          when ")" then close_group
          when "|" then alternative
          when "[" then atom(character_class)
          when "." then flag?("s") ? "(?m:.)" : "."
          when "^" then flag?("m") ? '(?<![^\n])' : '\A'
          when "$" then flag?("m") ? "$" : '\z'
          else atom(Regexp.escape(character))
          end
        end

        def quoted(text) = text.chars.map { |character| atom(Regexp.escape(character)) }.join

        def alternative
          @choices += 2
          "|"
        end

        # Laziness changes neither the longest match, nor whether a whole text matches.
        def repetition(text)
          @scanner.skip(/\?/)
          refuse if @scanner.check(REPETITION)
          @choices += 1
          text
        end

        # Every group captures, since Ruby warns of a repetition directly around another.
        def open_group
          flags = @flags.fetch(-1)
          if @scanner.scan(/\?([imsU]*)(?:-([imsU]+))?([:)])/)
            flags = (flags + @scanner[1].to_s).delete(@scanner[2].to_s)
            if @scanner[3] == ")"
              @flags[-1] = flags
              return ""
            end
          else
            @scanner.skip(/\?P?<\w+>/)
          end
          refuse if @scanner.check(/\?/)
          @flags << flags
          "("
        end

        def close_group
          @flags.pop
          refuse if @flags.empty?
          ")"
        end

        # A "]" that comes first is a member. Ruby would nest a "[", and intersect at "&&".
        def character_class
          members = []
          members << "^" if @scanner.skip(/\^/)
          members << '\]' if @scanner.skip(/\]/)
          until @scanner.skip(/\]/)
            refuse if @scanner.eos?
            members << (@scanner.scan(NAMED_CLASS) || class_range)
          end
          "[#{members.join}]"
        end

        # A "-" after a class such as \w is a member.
        def class_range
          return escape if @scanner.check(/\\[dDsSwWpP]/)

          first = class_character
          @scanner.skip(/-(?=[^\]])/) ? "#{first}-#{class_character}" : first
        end

        def class_character
          @scanner.check(/\\/) ? escape : code_point(@scanner.getch.to_s.ord)
        end

        def escape
          return @scanner.matched.to_s if @scanner.scan(SAME_ESCAPES)
          return "[#{SPACE}]" if @scanner.skip(/\\s/)
          return "[^#{SPACE}]" if @scanner.skip(/\\S/)
          return "\\#{@scanner[1]}{#{@scanner[2]}}" if @scanner.scan(/\\([pP])([A-Z])/)
          return code_point((@scanner[1] || @scanner[2]).to_s.hex) if @scanner.scan(/\\x(?:\{(\h+)\}|(\h\h))/)
          return code_point(@scanner[1].to_s.oct) if @scanner.scan(/\\(0[0-7]{0,2}|[1-7][0-7]{1,2})/)
          return code_point(@scanner[1].to_s.ord) if @scanner.scan(/\\([[:ascii:]&&[^[:alnum:]]])/)

          refuse
        end

        def code_point(number) = "\\u{#{number.to_s(16)}}"
      end
    end
  end
end
