# frozen_string_literal: true

# Compares gradients with central differences, in float64.
module CentralDifferences
  STEP = 1e-6
  TOLERANCE = 1e-6

  def shape_of(value) = value.is_a?(Array) ? [value.size, *shape_of(value.first)] : []

  def fill_like(value, &block) = value.is_a?(Array) ? value.map { |item| fill_like(item, &block) } : yield(value)

  # A scalar that weighs each element of `tensors` differently. It is not linear, so that the gradient which
  # reaches them depends on the inputs, and a second derivative has to pass through every rule.
  def scalar_of(session, tensors, feeds)
    random = Random.new(7)
    tensors.map do |tensor|
      weights = fill_like(session.run(tensor, feed_dict: feeds)) { random.rand(0.5..1.5) }
      TensorStream.reduce_sum(TensorStream.sin(tensor * TensorStream.constant(weights, dtype: :float64) + 0.3))
    end.reduce(:+)
  end

  # @return [Array] the gradients of `loss` with respect to `sources`
  def expect_right_gradients(session, loss, feeds, sources = feeds.keys)
    TensorStream.gradients(loss, sources).each_with_index do |gradient, position|
      source = sources[position]
      actual = session.run(gradient, feed_dict: feeds)
      expect(shape_of(actual)).to eq(shape_of(feeds[source]))
      expect_close(actual, central_differences(session, loss, feeds, source), "input #{position}")
    end
  end

  def expect_close(actual, expected, label = "values", tolerance: TOLERANCE)
    expect(shape_of(actual)).to eq(shape_of(expected))
    close = [actual].flatten.zip([expected].flatten).all? { |a, b| (a - b).abs <= tolerance * [1, b.abs].max }
    expect(close).to be(true), -> { "#{label}: expected #{expected}\n got #{actual}" }
  end

  def central_differences(session, loss, feeds, source)
    moved = -1
    fill_like(feeds[source]) do
      moved += 1
      above, below = [STEP, -STEP].map do |step|
        position = -1
        value = fill_like(feeds[source]) { |item| ((position += 1) == moved) ? item + step : item }
        session.run(loss, feed_dict: feeds.merge(source => value))
      end
      (above - below) / (2 * STEP)
    end
  end
end
