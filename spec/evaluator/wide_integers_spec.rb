# frozen_string_literal: true

RSpec.describe "64-bit integers" do
  include Graphs

  def value(tensor) = tf.session.run(tensor)

  %i[ruby tensorflow].each do |numerics|
    context "under #{numerics} numerics", numerics: numerics do
      {int64: -2**63...2**63, uint64: 0...2**64, int32: -2**31...2**31, uint8: 0...256}.each do |dtype, range|
        it "gives the exact mean of #{dtype}, rounded towards zero" do
          random = Random.new(1)
          rows = Array.new(20) { Array.new(7) { random.rand(range) } }
          means = [rows, rows.transpose].map { |lines| lines.map { |line| Rational(line.sum, line.size).truncate } }
          expect(value([1, 0].map { |axis| tf.reduce_mean(c(rows, dtype:), axis) })).to eq(means)
        end
      end

      [[:int64, 0, 2**62], [:int64, -2**63, 2**63 - 1], [:int64, 2**62, 2**62 + 256], [:uint64, 0, 2**64]].product([nil, 5]) do |(dtype, minval, maxval), seed|
        it "draws every low bit of #{dtype} in #{minval}...#{maxval}, with seed #{seed.inspect}" do
          draws = value(tf.random_uniform([2000], dtype:, minval:, maxval:, seed:))
          expect(draws).to all(be_between(minval, maxval - 1))
          expect(draws.map { |draw| draw % 16 }.uniq.size).to eq(16)
          expect(draws.count { |draw| draw < (minval + maxval) / 2 }).to be_between(800, 1200)
        end
      end

      it "refuses bounds that the type cannot hold" do
        expect { value(tf.random_uniform([2], dtype: :uint8, maxval: 300)) }.to raise_error(TensorStream::ValueError, /uint8 cannot hold/)
      end
    end
  end
end
