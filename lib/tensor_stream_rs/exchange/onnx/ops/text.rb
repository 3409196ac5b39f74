# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    module Onnx
      # Ops on strings, from cleaning and splitting them to counting their n-grams.
      class Text < Importer
        include Shared::Lookups

        CASE_CHANGES = {"NONE" => nil, "LOWER" => :downcase, "UPPER" => :upcase}.freeze
        # In a trie's entry: the empty prefix, or no column.
        NONE = -1

        define("StringConcat") { |left, right| op(:string_join, strings(left), strings(right)) }

        define "RegexFullMatch" do |x, pattern:|
          op(:string_match, strings(x), pattern: "\\A#{Shared::Re2.new(pattern).source}\\z")
        end

        define "StringSplit" do |x, delimiter: "", maxsplit: -1|
          most_parts = maxsplit.between?(0, 1 << 30) ? maxsplit + 1 : -1
          [false, true].map { |counts| op(:string_split, strings(x), delimiter: text(delimiter), most_parts:, counts:) }
        end

        # Case follows Unicode, whatever the locale.
        define "StringNormalizer" do |x, case_change_action: "NONE", stopwords: [], is_case_sensitive: 0, locale: ""|
          change = choose(:case_change_action, case_change_action, CASE_CHANGES)
          unwanted = stopwords.map { |word| text(word) } if stopwords.any?
          op(:string_normalize, strings(x), change:, stopwords: unwanted, case_sensitive: is_case_sensitive != 0)
        end

        define "com.microsoft.Tokenizer" do |x, mark:, mincharnum:, pad_value:, tokenexp: nil, separators: nil|
          raise FormatError, "mincharnum is #{mincharnum}" unless mincharnum.positive?

          rules = token_rules(tokenexp, separators)
          op(:string_tokenize, strings(x), padding: pad_value, mark: mark != 0, shortest: mincharnum, **rules)
        end

        # `ngram_counts` tells where the n-grams of each length start in the pool.
        define "TfIdfVectorizer" do |x, mode:, min_gram_length:, max_gram_length:, max_skip_count:, ngram_counts:,
          ngram_indexes:, pool_strings: nil, pool_int64s: nil, weights: []|

          pool = one_list("n-grams", string: pool_strings, int64: pool_int64s)
          raise FormatError, "a column or the count of skips is negative" if [max_skip_count, *ngram_indexes].min < 0

          words = pool.to_a.uniq
          numbers = words.each_with_index.to_h
          ngrams = ngrams(pool.to_a.map(&numbers), ngram_counts, ngram_indexes)
          wanted = ngrams.select { |ngram, _column| ngram.size.between?(min_gram_length, max_gram_length) }
          tokens = positions_in(Tensor.new(words, dtype: pool.dtype), x)
          columns = ngram_indexes.max + 1
          counts = op(:count_ngrams, tokens.with_rank(2), trie(wanted), columns:, skips: max_skip_count)
          weighted((x.rank == 2) ? counts : counts.reshape([columns]), mode, column_weights(weights, ngram_indexes))
        end

        private

        def strings(x)
          (x.dtype == :string) ? x : raise(FormatError, "its input is #{x.dtype}, not strings")
        end

        def text(attribute)
          attribute.valid_encoding? ? attribute : raise(FormatError, "#{attribute.inspect} is not UTF-8")
        end

        # The options of a {Tokenizer}. Each form has a spelling that makes every character a token.
        def token_rules(token, separators)
          return {} if separators ? separators == [""] : token == "."
          raise FormatError, "it has neither tokenexp nor separators" unless separators || token

          patterns = (separators || [token].compact).map { |pattern| Shared::Re2.new(pattern) }
          sources = patterns.map(&:source)
          rules = separators ? {separators: sources} : {token: sources.first}
          rules.merge(backtracks: patterns.any?(&:backtracks?))
        end

        # @return [Hash{Array<Integer> => Integer}] the column of each n-gram
        def ngrams(pool, starts, columns)
          listed = starts.each_with_index.flat_map do |start, position|
            limit = starts.fetch(position + 1, pool.size)
            length = position + 1
            unless start.between?(0, limit) && limit <= pool.size && ((limit - start) % length).zero?
              raise FormatError, "n-grams of #{length} cannot lie from #{start} to #{limit} in a pool of #{pool.size}"
            end

            pool.take(limit).drop(start).each_slice(length).to_a
          end
          raise FormatError, "it has #{columns.size} columns for #{listed.size} n-grams" if listed.size > columns.size

          listed.zip(columns).to_h
        end

        # The sorted entries that `count_ngrams` takes: a prefix's own entry, a token, and a column.
        def trie(ngrams)
          entries = []
          growing = ngrams.map { |ngram, column| [NONE, ngram, column] } #: Array[branch]
          depth = 0
          until growing.empty?
            steps = growing.group_by { |prefix, ngram, _column| [prefix, ngram[depth]] }.sort_by(&:first)
            depth += 1
            growing = steps.flat_map do |step, members|
              complete, longer = members.partition { |_prefix, ngram, _column| ngram.size == depth }
              entries << [*step, complete.dig(0, 2) || NONE]
              longer.map { |_prefix, ngram, column| [entries.size - 1, ngram, column] } #: Array[branch]
            end
          end
          Tensor.new(entries.flatten, dtype: :int64, shape: [entries.size, 3])
        end

        # The file has a weight for each n-gram of the pool.
        def column_weights(weights, columns)
          return if weights.empty?
          unless weights.size == columns.size
            raise FormatError, "it has #{weights.size} weights for #{columns.size} n-grams"
          end

          by_column = columns.zip(weights).uniq
          raise Unsupported, "several weights for one column" if by_column.size != columns.uniq.size

          listed = Tensor.new(by_column.map(&:last), dtype: :float32)
          op(:scatter_nd, by_column.map { |column, _weight| [column] }, listed, [columns.max + 1])
        end

        def weighted(counts, mode, weights)
          counts = map(:min, counts, 1) if choose(:mode, mode, "TF" => false, "TFIDF" => false, "IDF" => true)
          (weights && mode != "TF") ? counts * weights : counts
        end
      end
    end
  end
end
