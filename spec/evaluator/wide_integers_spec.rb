# frozen_string_literal: true

RSpec.describe "64-bit integers" do
  include Graphs

  def exact_means(rows)
    rows.map { |row| Rational(row.sum, row.size).truncate }
  end

  %i[ruby tensorflow].each do |numerics|
    context "under #{numerics} numerics", numerics: do
      {int64: -2**63...2**63, uint64: 0...2**64, int32: -2**31...2**31, uint8: 0...256}.each do |dtype, range|
        it "give the exact mean of #{dtype}, rounded towards zero" do
          random = Random.new(1)
          rows = Array.new(20) { Array.new(7) { random.rand(range) } }

          expect(evaluate(tf.reduce_mean(c(rows, dtype:), 1))).to eq(exact_means(rows))
          expect(evaluate(tf.reduce_mean(c(rows, dtype:), 0))).to eq(exact_means(rows.transpose))
        end
      end

      [
        [:int64, 0...2**62],
        [:int64, -2**63...(2**63 - 1)],
        [:int64, 2**62...(2**62 + 256)],
        [:uint64, 0...2**64]
      ].product([nil, 5]) do |(dtype, range), seed|
        it "draw every low bit of #{dtype} in #{range}, with seed #{seed.inspect}" do
          draws = evaluate(tf.random_uniform([2000], dtype:, minval: range.begin, maxval: range.end, seed:))
          middle = (range.begin + range.end) / 2

          expect(draws).to all(be_between(range.min, range.max))
          expect(draws.map { |draw| draw % 16 }.uniq.size).to eq(16)
          expect(draws.count { |draw| draw < middle }).to be_between(800, 1200)
        end
      end

      it "refuse bounds that the type cannot hold" do
        expect { evaluate(tf.random_uniform([2], dtype: :uint8, maxval: 300)) }
          .to raise_value_error(/uint8 cannot hold/)
      end
    end
  end
end
