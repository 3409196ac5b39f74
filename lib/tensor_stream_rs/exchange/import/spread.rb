# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    # The range of a float tensor's elements. `two_valued` says that each is the lowest or the highest.
    Spread = Struct.new(:lowest, :highest, :finite, :two_valued)

    class Spread
      def self.of(tensor)
        tf = TensorStream
        graph = tf::Graph.new
        graph.numerics = :tensorflow
        graph.as_default do
          values = tf.placeholder(tensor.dtype, shape: tensor.shape)
          lowest = tf.reduce_min(values)
          highest = tf.reduce_max(values)
          finite = tf.reduce_all(tf.is_finite(values))
          two_valued = tf.reduce_all(tf.equal(values, lowest) | tf.equal(values, highest))
          fetches = {lowest:, highest:, finite:, two_valued:}
          found = tf::Session.new(:rust_evaluator).run(fetches, feed_dict: {values => tensor})
          return new(found[:lowest], found[:highest], found[:finite], found[:two_valued])
        end
      end

      def uniform? = lowest == highest
    end
  end
end
