# frozen_string_literal: true

module TensorStreamRs
  module Training
    # A rank's share of a batch, in the graph. The ranks' figures add up to those of the whole batch.
    class Share
      def initialize(team)
        @ranks = team.size
        # 1 if this rank's rows count, and 0 if it has only a stand-in row. One process needs no such factor.
        @counts = TF.placeholder(:float32, []) if @ranks > 1
      end

      def feed(feeds, batch)
        counts = @counts
        return unless counts

        feeds[counts] = batch.counts? ? 1.0 : 0.0
      end

      # A sum over this rank's rows; zero if it has only a stand-in.
      def of_own_rows(sum) = @counts ? sum * TF.cast(@counts, sum.dtype) : sum

      # A sum that every rank computes alike, from {#all_rows}.
      def of_all_rows(sum) = @counts ? sum / @ranks : sum

      # The rows of every rank, for a tensor or for each in a Hash or an Array.
      def all_rows(value)
        return value unless @counts

        gathered = Training.each_part(value) { |tensor| gather(tensor) }
        gathered.default_proc = value.default_proc if value.is_a?(Hash)
        gathered
      end

      private

      def gather(tensor)
        shape = tensor.shape.shape
        lacks_batch_axis = shape && (shape.empty? || shape.first)
        if lacks_batch_axis
          Training.refuse("under mpirun a lambda needs a row of each output for each row of x, " \
            "or its value would depend on the number of ranks, but one has shape #{shape}")
        end

        counted_rows = TF.shape(tensor)[0] * TF.cast(@counts, :int32)
        own = TF.gather(tensor, TF.range(counted_rows))
        all = Distributed.all_gather(own)
        all.set_shape(shape) if shape
        all
      end
    end
  end
end
