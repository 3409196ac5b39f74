# frozen_string_literal: true

RSpec.describe "random integer graphs", numerics: :ruby do
  include Graphs

  # @return [Symbol] `:equal` or `:refused`
  def outcome_of(seed)
    TensorStream::Graph.create_default
    graph = RandomIntegers.new(seed)
    term = graph.term(1 + seed % 3)
    result = started.run(term.node, feed_dict: graph.feeds)

    expect(result).to eql(term.values), "seed #{seed} is wrong: #{term.text}"
    :equal
  rescue *Graphs::FAILURES => error
    expect(error.message).to include("more than 64 bits")
    expect(term.fits).to be(false), "seed #{seed} is refused: #{term.text}: #{error.message}"
    :refused
  end

  count = Integer(ENV.fetch("RANDOM_INTEGERS", 600))

  [[], %i[prune merge fold simplify fuse reuse]].each do |disabled_passes|
    it "equal Ruby's Integers, or raise where a value leaves 64 bits, with #{disabled_passes.size} passes off" do
      outcomes = with_settings(disabled_passes:) { Array.new(count) { |seed| outcome_of(seed) }.tally }

      expect(outcomes[:equal]).to be > count / 2
      expect(outcomes[:refused]).to be > count / 20
    end
  end
end
