# frozen_string_literal: true

require_relative "training/helpers"
require_relative "training/event_file"
require_relative "training/scratch"

module TensorStreamRs
  # Writes scalars, histograms and images for TensorBoard: `tensorboard --logdir FOLDER`. Each is on disk when its
  # call returns.
  class TensorBoard
    BUCKETS = 30
    TF = TensorStream
    private_constant :BUCKETS, :TF

    # Gives a writer to the block, and closes it afterwards.
    def self.open(folder)
      board = new(folder)
      yield board
    ensure
      board&.close
    end

    # Starts a new event file.
    # @param folder [String, Pathname] one run's folder, which is made if it is missing
    # @param purge_from [Integer, nil] hides what earlier files logged from this step on, as after going back to a
    #   checkpoint
    def initialize(folder, purge_from: nil)
      @events = Training::EventFile.new(folder)
      @events.restart(purge_from) if purge_from
    end

    # @param value [Numeric]
    # @return [void]
    def scalar(tag, value, step:)
      unless value.is_a?(Numeric) && value.real?
        raise TensorStream::ValueError, "the scalar #{tag} must be a number, not #{value.inspect[0, 60]}"
      end

      @events.scalar(tag, Float(value), step)
    end

    # @param values [Tensor, Array, Numo::NArray] finite numbers, of any shape
    # @return [void]
    def histogram(tag, values, step:)
      flat = Tensor.new(values, dtype: :float64).reshape(-1)
      totals, counts = Training::Scratch.run(flat) { |input| histogram_nodes(input) }.map(&:to_a)
      statistics = Training::EventFile::Statistics.new(*totals)
      unless statistics.min.finite? && statistics.max.finite?
        raise TensorStream::ValueError, "the histogram #{tag} needs some values, all finite"
      end

      limits = bucket_limits(statistics, counts.size)
      @events.histogram(tag, statistics, limits, counts, step)
    end

    # @param image [Tensor, Array, Numo::NArray] `[height, width]`, or with 1, 3 or 4 channels; floats run to 1, and
    #   integers to 255
    # @return [void]
    def image(tag, image, step:)
      pixels = Tensor.new(image)
      pixels = pixels.reshape(*pixels.shape, 1) if pixels.rank == 2
      unless pixels.shape in [_, _, 1 | 3 | 4]
        raise TensorStream::ValueError, "the image #{tag} must be [height, width, 1, 3 or 4], not #{pixels.shape}"
      end

      png, = Training::Scratch.run(pixels) do |x|
        levels = x.dtype.start_with?("float") ? TF.round(x * 255) : x
        [TF.image.encode_png(TF.cast(TF.clip_by_value(levels, 0, 255), :uint8))]
      end
      @events.image(tag, pixels.shape, png.to_a, step)
    end

    # @return [void]
    def close = @events.close

    private

    # The upper edge of each bucket.
    def bucket_limits(statistics, buckets)
      range = statistics.max - statistics.min
      Array.new(buckets) { |bucket| statistics.min + range * (bucket + 1).to_f / buckets.to_f }
    end

    # The fields of a {Training::EventFile::Statistics}, and the count in each bucket.
    def histogram_nodes(values)
      low = TF.reduce_min(values)
      high = TF.reduce_max(values)
      has_bucket = TF.is_finite(values) & (high > low)
      places = TF.where(has_bucket, (values - low) / (high - low) * BUCKETS, TF.zeros_like(values))
      counts = TF.bincount(TF.to_int32(TF.clip_by_value(places, 0, BUCKETS - 1)))

      size = TF.cast(TF.size(values), :float64)
      totals = TF.stack([low, high, size, TF.reduce_sum(values), TF.reduce_sum(values * values)])
      [totals, counts]
    end
  end
end
