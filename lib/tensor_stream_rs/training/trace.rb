# frozen_string_literal: true

module TensorStreamRs
  module Training
    # The net's graph for inputs of some types and shapes, like a trace of a `tf.function`.
    class Trace
      attr_reader :outputs, :loss, :figures

      # @param shapes [Array<Array<Integer, nil>>] of the rows of each of the table's tensors
      def initialize(net, table, shapes, training)
        @columns, @shapes, @types = table.columns, shapes, table.tensors.map(&:dtype)
        @placeholders = @columns.each_index.map do |at|
          TF.placeholder(@types[at], [nil, *shapes[at]], @columns[at].to_s.scrub.gsub(/\W+/, "_").chomp("_"))
        end
        @outputs = apply(net, side(:x), training)
        parts = outputs.is_a?(Hash) ? outputs.values : [outputs].flatten
        Training.refuse("the net must give tensors, not #{outputs.inspect[0, 60]}") unless parts.any? && parts.all?(TensorStream::Tensor)
      end

      def score(objective, class_weights)
        scored = objective.scored(side(:y), outputs)
        @loss = objective.loss(scored, class_weights)
        @figures = objective.figures(scored, @loss)
        @misfits, @wanted = objective.misfits(scored)
        @any_misfit = @misfits && TF.reduce_any(@misfits)
      end

      def takes?(table)
        table.columns == @columns && table.tensors.each_with_index.all? do |tensor, at|
          shape, own = tensor.shape, @shapes[at]
          tensor.dtype == @types[at] && shape.size == own.size + 1 && own.each_with_index.all? { |length, axis| length.nil? || length == shape[axis + 1] }
        end
      end

      def feeds(table) = @placeholders.zip(table.tensors).each_with_object({}.compare_by_identity) { |pair, all| all[pair[0]] = pair[1] }

      def check_labels(session, table, place)
        feed_dict = {@placeholders.last => table.tensors.last}
        return unless @any_misfit && session.run(@any_misfit, feed_dict:)

        at = session.run(@misfits, feed_dict:, as: :tensor).reshape(-1).to_a.index(true)
        labels = table.tensors.fetch(-1)
        Training.refuse("#{place} has the label #{labels.reshape(-1)[at]} in row #{at / (labels.size / table.rows)}, but #{@wanted}")
      end

      def side(name)
        own = @columns.each_index.select { |at| @columns[at].side == name }
        return @placeholders[own.fetch(0)] if @columns[own.fetch(0)].key.nil?

        named = own.to_h { |at| [@columns[at].key, @placeholders[at]] }
        named.default_proc = ->(all, key) { all.fetch(all.keys.find { |other| other.to_s == key.to_s }) { missing(name, key, all) } }
        named
      end

      private

      def missing(name, key, given)
        Training.refuse("#{name} has no #{key.inspect}, which the net reads; it has #{given.keys.map(&:inspect).join(", ")}")
      end

      def apply(net, inputs, training)
        keywords = net.keywords
        return net.call(inputs, training:) unless keywords

        Training.refuse("the net takes #{keywords.keys.join(", ")}, so x must be a Hash") unless inputs.is_a?(Hash)
        given = keywords.select { |key, required| required || inputs.keys.map(&:to_s).include?(key.name) }
        net.call(**given.keys.to_h { |key| [key, inputs[key]] }, training:)
      rescue ::KeyError => error
        error.receiver.equal?(inputs) ? missing(:x, error.key, inputs) : raise
      end
    end
  end
end
