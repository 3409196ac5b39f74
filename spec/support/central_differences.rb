# frozen_string_literal: true

# Compares gradients with central differences, in float64.
module CentralDifferences
  STEP = 1e-6
  TOLERANCE = 1e-6

  def shape_of(value)
    value.is_a?(Array) ? [value.size, *shape_of(value.first)] : []
  end

  # Maps each element of nested Arrays, in row-major order.
  def fill_like(value, &block)
    value.is_a?(Array) ? value.map { |item| fill_like(item, &block) } : yield(value)
  end

  # A scalar that weighs each element of `tensors` differently. It is not linear, so that the gradient which
  # reaches them depends on the inputs, and a second derivative has to pass through every rule.
  def scalar_of(session, tensors, feeds)
    random = Random.new(7)
    terms = tensors.map do |tensor|
      weights = fill_like(session.run(tensor, feed_dict: feeds)) { random.rand(0.5..1.5) }
      weighted = tensor * TensorStream.constant(weights, dtype: :float64)
      TensorStream.reduce_sum(TensorStream.sin(weighted + 0.3))
    end
    terms.reduce(:+)
  end

  # @return [Array] the gradients of `loss` with respect to `sources`
  def expect_right_gradients(session, loss, feeds, sources = feeds.keys)
    expect(sources).not_to be_empty
    gradients = TensorStream.gradients(loss, sources)
    sources.each_with_index do |source, position|
      actual = session.run(gradients.fetch(position), feed_dict: feeds)
      expect(shape_of(actual)).to eq(shape_of(feeds[source]))
      expect_close(actual, central_differences(session, loss, feeds, source), "input #{position}")
    end
    gradients
  end

  # The tolerance is relative for values above 1, and absolute below.
  def expect_close(actual, expected, label = "values", tolerance: TOLERANCE)
    expect(shape_of(actual)).to eq(shape_of(expected))

    pairs = [actual].flatten.zip([expected].flatten)
    close = pairs.all? { |have, want| (have - want).abs <= tolerance * [1, want.abs].max }
    expect(close).to be(true), -> { "#{label}: expected #{expected}\n got #{actual}" }
  end

  # The slope of `loss` along each element that is fed to `source`.
  def central_differences(session, loss, feeds, source)
    value = feeds[source]
    position = -1
    fill_like(value) do
      position += 1
      above = session.run(loss, feed_dict: feeds.merge(source => nudge(value, position, STEP)))
      below = session.run(loss, feed_dict: feeds.merge(source => nudge(value, position, -STEP)))
      (above - below) / (2 * STEP)
    end
  end

  # A copy of `value` with `step` added to the element at a row-major position.
  def nudge(value, position, step)
    current = -1
    fill_like(value) do |item|
      current += 1
      (current == position) ? item + step : item
    end
  end
end
