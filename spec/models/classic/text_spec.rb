# frozen_string_literal: true

require_relative "one_node"

RSpec.describe "a model's op on text" do
  include_context "with models of one node"

  describe "that normalizes" do
    def normalize(texts, **attributes) = run_node("StringNormalizer", strings(texts), gives: :string, **attributes)

    it "changes case one character for one" do
      expect(normalize(["ÉTÉ İ"], case_change_action: "LOWER")).to eq(["été i"])
      expect(normalize(["straße"], case_change_action: "UPPER")).to eq(["STRAßE"])
    end

    it "removes stop words in any case, unless it is case-sensitive" do
      expect(normalize([%w[The cat the]], stopwords: %w[the])).to eq([%w[cat]])
      expect(normalize(%w[The cat the], stopwords: %w[the], is_case_sensitive: 1)).to eq(%w[The cat])
    end

    it "leaves an empty string in place of nothing" do
      expect(normalize(%w[the], stopwords: %w[the])).to eq([""])
    end

    it "reads other encodings, and bytes as UTF-8" do
      expect(normalize(["É".encode("ISO-8859-1"), "É".b], case_change_action: "LOWER")).to eq(%w[é é])
    end

    it "refuses a text that is not valid" do
      expect { normalize(["caf\xE9"]) }.to raise_error(TensorStream::ValueError, /not valid UTF-8/)
    end
  end

  describe "that tokenizes" do
    def tokenize(*texts, **attributes)
      defaults = {mark: 0, mincharnum: 1, pad_value: "#"}
      run_node("com.microsoft.Tokenizer", strings(texts), gives: :string, **defaults, **attributes)
    end

    it "pads each text's matches to the most that any has" do
      expect(tokenize("to be, or", "?", tokenexp: "[a-z]+")).to eq([%w[to be or], %w[# # #]])
    end

    it "drops short tokens, and can mark the ends" do
      expect(tokenize("a cat", tokenexp: '\w+', mincharnum: 2, mark: 1)).to eq([["\x02", "cat", "\x03"]])
    end

    it "takes the longest match" do
      expect(tokenize("it's ok", tokenexp: "\\w+|\\w+'s")).to eq([%w[it's ok]])
    end

    it "knows only ASCII's words" do
      expect(tokenize("cafés", tokenexp: '\b\w+\b')).to eq([%w[caf s]])
    end

    it "splits at each separator in turn" do
      expect(tokenize("a b,,c", separators: [",", " "])).to eq([%w[a b c]])
    end

    it "splits into characters" do
      expect(tokenize("é\n!", tokenexp: ".")).to eq([["é", "\n", "!"]])
    end
  end

  describe "that matches a pattern in RE2's syntax" do
    def matches(pattern, *texts) = run_node("RegexFullMatch", strings(texts), gives: :boolean, pattern:)

    # For each pattern, a text that matches and one that does not.
    {
      "a|ab" => %w[ab abc],
      "a$\\s?" => ["a", "a\n"],
      "(?s)a.|b" => ["a\n", "a"],
      "a(?i)b|c" => %w[C Ab],
      '(?P<word>\pL+)' => %w[été e2],
      '\Qa.\E\x{e9}' => %w[a.é abé],
      '[\w-.]+' => %w[a-. a,],
      "[[&&]+" => ["[&", "a"],
      "[[:alpha:]]" => %w[e é],
      '\s' => [" ", "\v"],
      "a{,2}" => %w[a{,2} aa]
    }.each do |pattern, texts|
      it("reads #{pattern}") { expect(matches(pattern, *texts)).to eq([true, false]) }
    end

    ['(a)\1', "a(?=b)", "a++", "(a", "a)", "[a", "(?i)[é]"].each do |pattern|
      it("refuses #{pattern}") { expect { matches(pattern, "a") }.to raise_format_error(/the regular expression/) }
    end
  end

  it "splits at a delimiter, and counts the parts" do
    expect(run_node("StringSplit", strings(["a..b", "c"]), gives: %i[string int64], delimiter: "."))
      .to eq([[["a", "", "b"], ["c", "", ""]], [3, 1]])
  end

  it "splits at runs of spaces, so many times" do
    expect(run_node("StringSplit", strings([" a  b c "]), gives: %i[string int64], maxsplit: 1))
      .to eq([[["a", "b c"]], [2]])
  end

  it "joins strings, with broadcasting" do
    expect(run_node("StringConcat", strings(%w[a b]), strings(%w[!]), gives: :string)).to eq(%w[a! b!])
  end

  it "reads numbers, and writes integers" do
    expect(run_node("Cast", strings(%w[2.5 -1e2]), to: onnx::TYPES.index(:float32))).to eq([2.5, -100])
    expect(run_node("Cast", integers([-7]), gives: :string, to: onnx::TYPES.index(:string))).to eq(%w[-7])
  end

  describe "that counts n-grams" do
    # The columns are those of "b", "a", "a b" and "b a".
    def count(tokens, **changes)
      attributes = {
        mode: "TF", min_gram_length: 1, max_gram_length: 2, max_skip_count: 0, pool_strings: %w[a b a b b a],
        ngram_counts: [0, 2], ngram_indexes: [1, 0, 2, 3], **changes
      }
      run_node("TfIdfVectorizer", strings(tokens), **attributes)
    end

    it "counts in each row" do
      expect(count([%w[a b a x b], %w[x x x x a]])).to eq([[2, 2, 1, 1], [0, 1, 0, 0]])
    end

    it "skips tokens inside an n-gram, and counts single ones once" do
      expect(count(%w[a b a x b], max_skip_count: 1)).to eq([2, 2, 2, 1])
    end

    it "leaves out n-grams that are too short" do
      expect(count(%w[a b], min_gram_length: 2)).to eq([0, 0, 1, 0])
    end

    it "weights counts, or only presence" do
      weights = [10.0, 1.0, 100.0, 1000.0]

      expect(count(%w[a a], mode: "TFIDF", weights:)).to eq([0, 20, 0, 0])
      expect(count(%w[a a], mode: "IDF", weights:)).to eq([0, 10, 0, 0])
    end

    it "is refused if its pool does not hold whole n-grams" do
      expect { count(%w[a], ngram_counts: [0, 3]) }.to raise_format_error(/n-grams of 2 cannot lie from 3 to 6/)
    end
  end
end
